// Draws each figure from the JSON inside it, and saves it as SVG or CSV. It sets the body's
// data-drawn when it has finished.
'use strict';
(() => {
  const module = name => vegaModules[`vega-${name}`];
  Object.assign(module('dataflow').transforms,
                module('transforms'), module('view-transforms'), module('encode'));

  // Expressions are interpreted, since the page's policy forbids eval.
  const viewOf = (spec, options) => new (module('view').View)(
      module('parser').parse(spec, kit.config, {ast: true}),
      {expr: module('interpreter').expressionInterpreter, ...options});

  const specOf = figure => kit.charts[figure.chart](
      figure.rows.map(row => Object.fromEntries(figure.columns.map((name, i) => [name, row[i]]))),
      figure);

  // The same rules as csv_cell in core/csv.hpp: a spreadsheet takes no text for a formula.
  function csvCell(value) {
    if (typeof value !== 'string') return value === null ? '' : String(Number(value));
    const cell = /^[' ]*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /[,;"\t\r\n\u00a0]|^ | $/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  }

  const formats = {
    csv: {
      type: 'text/csv',
      text: figure =>
          [figure.columns, ...figure.rows].map(row => `${row.map(csvCell).join(',')}\n`).join(''),
    },
    svg: {
      type: 'image/svg+xml',
      // Away from the page, the picture itself has to say where its figures come from.
      async text(figure) {
        const title = {text: figure.origin, orient: 'bottom', anchor: 'end', offset: 6,
                       fontSize: 11, fontWeight: 'normal', fontStyle: 'italic', color: kit.quiet};
        const view = viewOf({...specOf(figure), title}, {renderer: 'none'});
        const svg = await view.toSVG();
        view.finalize();
        return svg.replace(/[\ufffe\uffff]/g, '\ufffd');  // XML forbids these two.
      },
    },
  };

  async function save(figure, name, extension) {
    const {type, text} = formats[extension];
    const link = document.createElement('a');
    link.href = URL.createObjectURL(new Blob([await text(figure)], {type}));
    link.download = `${name}.${extension}`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  const tip = Object.assign(document.createElement('div'), {id: 'tip', hidden: true});
  document.body.append(tip);

  function showTip(handler, event, item, text) {
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    const beside = (at, size, room) => `${at + size + 30 > room ? at - size - 12 : at + 14}px`;
    tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
    tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
  }

  async function draw(element) {
    const figure = JSON.parse(element.querySelector('script').textContent);
    for (const button of element.querySelectorAll('[data-save]')) {
      button.addEventListener('click', () => save(figure, element.id, button.dataset.save));
    }
    const container = element.querySelector('.chart');
    try {
      await viewOf(specOf(figure), {renderer: 'svg', container, tooltip: showTip}).runAsync();
    } catch (error) {
      container.textContent = 'This chart could not be drawn. "Save CSV" has its data.';
      console.error(error);
    }
  }

  addEventListener('beforeprint', () => {
    for (const table of document.querySelectorAll('main details:not([open])')) {
      table.open = true;
      addEventListener('afterprint', () => { table.open = false; }, {once: true});
    }
  });

  (async () => {
    for (const element of document.querySelectorAll('figure')) {
      await draw(element);
      await new Promise(resolve => setTimeout(resolve));  // Lets the browser show it.
    }
    document.body.dataset.drawn = 'true';
  })();
})();
