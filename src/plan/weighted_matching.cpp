// Edmonds' primal-dual blossom method on a dense graph, in integers. An integer program would have
// to branch on every odd cycle among a thousand vertices.

#include "plan/weighted_matching.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <limits>

namespace cowatt {
namespace {

using Weight = std::int64_t;
/// Vertices count from 1, and blossoms (odd cycles, shrunk) follow them. 0 is none.
using Node = std::uint32_t;

class Matcher {
 public:
  /// `weights` is a symmetric matrix with a row and a column for vertex 0.
  Matcher(Node vertices, std::vector<Weight> weights)
      : vertices_(vertices),
        last_(vertices),
        width_(std::size_t{vertices} * 3 / 2 + 2),
        weights_(std::move(weights)),
        edges_(width_ * width_),
        nodes_(width_) {
    const Weight heaviest = std::ranges::max(weights_);
    for (Node u = 1; u <= vertices_; ++u) {
      nodes_[u].top = u;
      nodes_[u].dual = heaviest;
      for (Node v = 1; v <= vertices_; ++v) {
        edge(u, v) = weight({u, v}) > 0 ? Edge{u, v} : Edge{};
      }
    }
    while (augment_once()) {
    }
  }

  [[nodiscard]] Node mate(Node vertex) const { return nodes_[vertex].mate; }

 private:
  /// Between two vertices.
  struct Edge {
    Node from = 0;
    Node to = 0;
  };

  /// In the alternating forest, whose roots are outer.
  enum class Side { none, outer, inner };

  struct State {
    Weight dual = 0;
    /// The vertex that it is matched to, and for an inner node the one that it was reached from.
    Node mate = 0;
    Node parent = 0;
    /// The outermost blossom around it, or itself; 0 for a blossom that is out of use.
    Node top = 0;
    /// The blossom directly around it.
    Node around = 0;
    /// The edge of least slack from an outer vertex to it.
    Edge nearest;
    Side side = Side::none;
    std::size_t visit = 0;
    /// A blossom's nodes, from its base on.
    std::vector<Node> cycle;
  };

  /// The tightest between two nodes.
  Edge& edge(Node a, Node b) { return edges_[a * width_ + b]; }
  [[nodiscard]] Weight weight(Edge e) const {
    return weights_[e.from * (std::size_t{vertices_} + 1) + e.to];
  }
  [[nodiscard]] Weight slack(Edge e) const {
    return nodes_[e.from].dual + nodes_[e.to].dual - 2 * weight({e.to, e.from});
  }
  [[nodiscard]] Node top(Node node) const { return nodes_[node].top; }
  [[nodiscard]] Side side(Node node) const { return nodes_[top(node)].side; }

  void offer_nearest(Edge e, Weight its_slack, Node node) {
    Edge& nearest = nodes_[node].nearest;
    if (nearest.from == 0 || its_slack < slack(nearest)) {
      nearest = e;
    }
  }

  void find_nearest(Node node) {
    nodes_[node].nearest = {};
    for (Node u = 1; u <= vertices_; ++u) {
      if (const Edge e = edge(node, u); e.from != 0 && top(u) != node && side(u) == Side::outer) {
        offer_nearest({e.to, e.from}, slack(e), node);
      }
    }
  }

  void enqueue(Node node) {
    if (node <= vertices_) {
      queue_.push_back(node);
    }
    for (const Node part : nodes_[node].cycle) {
      enqueue(part);
    }
  }

  void set_top(Node node, Node outermost) {
    nodes_[node].top = outermost;
    for (const Node part : nodes_[node].cycle) {
      set_top(part, outermost);
    }
  }

  /// The place in `blossom`'s cycle of the part that holds `vertex`. The cycle is first turned
  /// round if that makes the place even, so that the path from the base to it alternates.
  std::size_t entry(Node blossom, Node vertex) {
    while (nodes_[vertex].around != blossom) {
      vertex = nodes_[vertex].around;
    }
    std::vector<Node>& cycle = nodes_[blossom].cycle;
    const auto place = static_cast<std::size_t>(std::ranges::find(cycle, vertex) - cycle.begin());
    if (place % 2 == 0) {
      return place;
    }
    std::reverse(cycle.begin() + 1, cycle.end());
    return cycle.size() - place;
  }

  void match(Node node, Node other) {
    const Edge e = edge(node, other);
    nodes_[node].mate = e.to;
    if (node > vertices_) {
      const std::size_t place = entry(node, e.from);
      std::vector<Node>& cycle = nodes_[node].cycle;
      for (std::size_t i = 0; i < place; ++i) {
        match(cycle[i], cycle[i ^ 1]);
      }
      match(cycle[place], other);
      std::rotate(cycle.begin(), cycle.begin() + static_cast<std::ptrdiff_t>(place), cycle.end());
    }
  }

  /// Matches `node` to `other`, and flips the path from there to its root.
  void flip(Node node, Node other) {
    for (;;) {
      const Node former = top(nodes_[node].mate);
      match(node, other);
      if (former == 0) {
        return;
      }
      node = top(nodes_[former].parent);
      match(former, node);
      other = former;
    }
  }

  /// The next outer node towards the root.
  [[nodiscard]] Node up(Node outer) const { return top(nodes_[top(nodes_[outer].mate)].parent); }

  Node common_ancestor(Node a, Node b) {
    for (++visit_; a != 0 || b != 0; std::swap(a, b)) {
      if (a != 0) {
        if (std::exchange(nodes_[a].visit, visit_) == visit_) {
          return a;
        }
        a = up(a);
      }
    }
    return 0;
  }

  void shrink(Node a, Node base, Node b) {
    Node blossom = vertices_ + 1;
    while (blossom <= last_ && top(blossom) != 0) {
      ++blossom;
    }
    last_ = std::max(last_, blossom);
    std::vector<Node> cycle{base};
    for (const Node end : {a, b}) {
      std::reverse(cycle.begin() + 1, cycle.end());
      for (Node outer = end; outer != base; outer = up(outer)) {
        cycle.insert(cycle.end(), {outer, top(nodes_[outer].mate)});
        enqueue(cycle.back());
      }
    }
    nodes_[blossom] = {.mate = nodes_[base].mate, .side = Side::outer, .cycle = cycle};
    set_top(blossom, blossom);
    for (const Node part : cycle) {
      nodes_[part].around = blossom;
    }
    for (Node other = 1; other <= last_; ++other) {
      Edge best;
      for (const Node part : cycle) {
        const Edge e = top(other) == blossom ? Edge{} : edge(part, other);
        best = e.from != 0 && (best.from == 0 || slack(e) < slack(best)) ? e : best;
      }
      edge(blossom, other) = best;
      edge(other, blossom) = {best.to, best.from};
    }
    find_nearest(blossom);
  }

  /// Opens an inner blossom whose dual has fallen to 0.
  void expand(Node blossom) {
    const std::size_t place = entry(blossom, edge(blossom, nodes_[blossom].parent).from);
    const std::vector<Node> cycle = std::exchange(nodes_[blossom].cycle, {});
    for (std::size_t i = 0; i < cycle.size(); ++i) {
      set_top(cycle[i], cycle[i]);
      State& part = nodes_[cycle[i]];
      part.around = 0;
      part.nearest = {};
      part.side = i > place ? Side::none : i % 2 == 0 ? Side::inner : Side::outer;
      if (part.side == Side::inner) {
        part.parent = i == place ? nodes_[blossom].parent : edge(cycle[i + 1], cycle[i]).from;
      }
    }
    nodes_[blossom].top = 0;
    for (const Node part : cycle) {
      if (nodes_[part].side != Side::inner) {
        find_nearest(part);
      }
      if (nodes_[part].side == Side::outer) {
        enqueue(part);
      }
    }
  }

  /// Takes an edge with no slack from an outer vertex. Returns whether the matching grew.
  bool take(Edge e) {
    const Node a = top(e.from);
    const Node b = top(e.to);
    if (nodes_[b].side == Side::none) {
      const Node next = top(nodes_[b].mate);
      nodes_[b].parent = e.from;
      nodes_[b].side = Side::inner;
      nodes_[next].side = Side::outer;
      nodes_[b].nearest = nodes_[next].nearest = {};
      enqueue(next);
    } else if (nodes_[b].side == Side::outer) {
      const Node base = common_ancestor(a, b);
      if (base == 0) {
        flip(a, b);
        flip(b, a);
        return true;
      }
      shrink(a, base, b);
    }
    return false;
  }

  bool scan_queue() {
    for (; !queue_.empty(); queue_.pop_front()) {
      const Node u = queue_.front();
      for (Node v = 1; v <= vertices_; ++v) {
        const Weight w = weight({u, v});
        if (w > 0 && top(u) != top(v)) {
          const Weight left = nodes_[u].dual + nodes_[v].dual - 2 * w;
          if (left > 0) {
            offer_nearest({u, v}, left, top(v));
          } else if (take({u, v})) {
            return true;
          }
        }
      }
    }
    return false;
  }

  /// Changes the duals until an edge is tight or a blossom must open. Returns false if a free
  /// vertex's dual reaches 0 first, which proves the matching the best.
  bool adjust_duals() {
    Weight step = std::numeric_limits<Weight>::max();
    Weight least_outer = step;
    for (Node node = 1; node <= last_; ++node) {
      const State& state = nodes_[node];
      if (node <= vertices_ && side(node) == Side::outer) {
        least_outer = std::min(least_outer, state.dual);
      }
      if (state.top == node && state.side == Side::inner && node > vertices_) {
        step = std::min(step, state.dual / 2);
      } else if (state.top == node && state.side != Side::inner && state.nearest.from != 0) {
        step = std::min(step, slack(state.nearest) / (state.side == Side::outer ? 2 : 1));
      }
    }
    if (least_outer <= step) {
      return false;
    }
    for (Node node = 1; node <= last_; ++node) {
      const Weight change = side(node) == Side::none ? 0 : side(node) == Side::outer ? -step : step;
      if (node <= vertices_) {
        nodes_[node].dual += change;
      } else if (top(node) == node) {
        nodes_[node].dual -= 2 * change;
      }
    }
    return true;
  }

  bool augment_once() {
    queue_.clear();
    for (Node node = 1; node <= last_; ++node) {
      State& state = nodes_[node];
      state.nearest = {};
      state.side = state.top == node && state.mate == 0 ? Side::outer : Side::none;
      if (state.side == Side::outer) {
        enqueue(node);
      }
    }
    while (!scan_queue()) {
      if (!adjust_duals()) {
        return false;
      }
      for (Node node = 1; node <= last_; ++node) {
        const Edge e = nodes_[node].nearest;
        if (top(node) == node && e.from != 0 && top(e.from) != node && slack(e) == 0 && take(e)) {
          return true;
        }
      }
      for (Node node = vertices_ + 1; node <= last_; ++node) {
        if (top(node) == node && nodes_[node].side == Side::inner && nodes_[node].dual == 0) {
          expand(node);
        }
      }
    }
    return true;
  }

  Node vertices_;
  /// The highest node that was ever in use.
  Node last_;
  std::size_t width_;
  std::vector<Weight> weights_;
  std::vector<Edge> edges_;
  std::vector<State> nodes_;
  /// Outer vertices whose edges are still to be looked at.
  std::deque<Node> queue_;
  std::size_t visit_ = 0;
};

}  // namespace

std::vector<std::pair<std::size_t, std::size_t>> maximum_weight_matching(
    std::size_t count, const std::function<double(std::size_t, std::size_t)>& weight) {
  constexpr double kHeaviest = 1e12;
  const std::size_t width = count + 1;
  std::vector<double> real(width * width);
  for (std::size_t a = 1; a <= count; ++a) {
    for (std::size_t b = a + 1; b <= count; ++b) {
      real[a * width + b] = real[b * width + a] = std::max(0.0, weight(a - 1, b - 1));
    }
  }
  const double heaviest = std::ranges::max(real);
  std::vector<Weight> whole(real.size());
  std::ranges::transform(real, whole.begin(), [&](double w) {
    return w > 0 ? static_cast<Weight>(std::ceil(w / heaviest * kHeaviest)) : 0;
  });

  const Matcher matcher(static_cast<Node>(count), std::move(whole));
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (Node vertex = 1; vertex <= count; ++vertex) {
    if (matcher.mate(vertex) > vertex) {
      pairs.emplace_back(vertex - 1, matcher.mate(vertex) - 1);
    }
  }
  return pairs;
}

}  // namespace cowatt
