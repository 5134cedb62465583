"""A simulated GPU that fragments as PyTorch's allocator does with expandable segments."""

import contextlib
import itertools
import math
import weakref

import torch

from cowatt.torch import SimulatedGpu


class PagedGpu(SimulatedGpu):
    """A tensor takes the smallest hole in mapped pages, or else maps the first that fits it. At the
    limit, the pages that hold no tensor are given back. Each page takes time either way."""

    def __init__(self, page, page_s, **speeds):
        super().__init__(**speeds)
        self.page, self.page_s = page, page_s
        self.blocks, self.mapped = {}, set()

    def _pages(self, start, end):
        return range(start // self.page, -(-end // self.page))

    def _gaps(self):
        edges = [0, *itertools.chain(*sorted(self.blocks.copy().items())), math.inf]
        return [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]

    def _holes(self):
        """Each with the size that it could grow to, its size and its start."""
        top = (max(self.mapped, default=0) + 1) * self.page
        for start, end in self._gaps():
            pages = self._pages(start, min(end, top))
            for is_mapped, (*run,) in itertools.groupby(pages, self.mapped.__contains__):
                if is_mapped:
                    first = max(run[0] * self.page, start)
                    yield end - first, min((run[-1] + 1) * self.page, end) - first, first

    def _room(self):
        loose = self.allocated - sum(end - start for start, end in self.blocks.items())
        return self._limit - 2 * self.page - len(self.mapped) * self.page - max(loose, 0)

    def _map(self, pages):
        self.now_s += len(self.mapped ^ pages) * self.page_s
        self.mapped = pages

    def _release(self):
        self._map({page for block in self.blocks.items() for page in self._pages(*block)})

    def _start_for(self, nbytes):
        if holes := [hole for hole in self._holes() if hole[1] >= nbytes]:
            return min(holes)[2]
        if nbytes > self._room():
            self.retries += 1
            self._release()
        if nbytes > self._room():
            return None
        start = next(start for start, end in self._gaps() if end - start >= nbytes)
        self._map(self.mapped.union(self._pages(start, start + nbytes)))
        return start

    def _charge(self, storages):
        for index in range(len(storages)):
            if (nbytes := storages[index].nbytes()) >= self.small:
                if (start := self._start_for(nbytes)) is None:
                    storages.clear()
                    raise torch.OutOfMemoryError(f"no pages are left for {nbytes} bytes")
                self.blocks[start] = start + nbytes
                weakref.finalize(storages[index], self.blocks.pop, start)
        super()._charge(storages)

    def limit(self, nbytes):
        super().limit(nbytes)
        self._release()

    def slack(self, nbytes):
        return 6 * self.page + nbytes // 50

    def remap_s(self, nbytes):
        return 2 * nbytes / self.page * self.page_s

    def gather(self):
        self._release()
        with contextlib.suppress(torch.OutOfMemoryError):
            self.allocate(max(self._room() - 3 * self.page, 0))
