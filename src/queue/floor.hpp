#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <span>

#include "queue/station.hpp"

namespace cowatt::queue {

/// The GPUs and the host, with the jobs that run on them.
class Floor {
 public:
  /// `store` may be null.
  Floor(std::vector<std::unique_ptr<Monitor>> monitors, const Store* store, const Options& options,
        const Listener& listener);
  Floor(const Floor&) = delete;
  Floor& operator=(const Floor&) = delete;

  [[nodiscard]] std::deque<CardUse>& cards() { return cards_; }
  [[nodiscard]] std::deque<Station>& stations() { return stations_; }
  [[nodiscard]] std::list<Attempt>& attempts() { return attempts_; }
  /// Where the jobs run.
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// Reads every sensor, and what each job uses.
  void look(double now_s);
  [[nodiscard]] Scene scene(double now_s) const;

  [[nodiscard]] Neighbours neighbours();

  /// Throws if the job could not be started.
  void start(Entry& entry, const Choice& choice, Journal& journal);
  void adopt(Entry& entry, const Record& record, Journal& journal, double now_s);
  /// The stations that `attempt` is on.
  [[nodiscard]] std::vector<Station*> stations_of(const Attempt& attempt);

 private:
  std::string folder_;
  double cores_;
  std::optional<double> free_host_bytes_;
  double host_short_until_s_ = 0;
  std::map<std::string, Profiles> profiles_;
  std::deque<CardUse> cards_;
  std::deque<Station> stations_;
  std::list<Attempt> attempts_;
};

}  // namespace cowatt::queue
