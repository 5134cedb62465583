#include "model/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/learning.hpp"

namespace cowatt {
namespace {

constexpr double kInterval = 1.96;
/// Trials whose members' shares of the SMs differ by this much inform each other little.
constexpr double kNearby = 0.12;
/// The equations count for this much beside one trial of the very configuration.
constexpr double kWeightOfEquations = 0.15;

/// The squared distance between two groups, each a share of the SMs for every workload.
double distance(std::span<const Seat> a, std::span<const Seat> b) {
  double sum = 0;
  for (const Seat& seat : b) {
    sum += seat.share * seat.share;
  }
  for (const Seat& seat : a) {
    const auto same = std::ranges::find(b, seat.workload, &Seat::workload);
    sum += seat.share * (seat.share - (same == b.end() ? 0 : 2 * same->share));
  }
  return sum;
}

Estimate with_doubt(double mean, double doubt) {
  return {mean, mean * std::sinh(kInterval * doubt)};
}

}  // namespace

std::string_view to_string(Limit limit) {
  constexpr std::array<std::string_view, 5> kNames{"sms", "dram", "l2", "power", "turns"};
  return kNames.at(static_cast<std::size_t>(limit));
}

Model::Model(std::span<const Trial> trials, const Constants& constants)
    : physics_(trials),
      constants_(constants),
      traits_(learn_traits(physics_, constants_)),
      misses_(traits_.size()) {
  for (std::size_t index = 0; index < physics_.group_trials().size(); ++index) {
    const GroupTrial& trial = physics_.group_trials()[index];
    const Balance expected = balance(trial.mechanism, trial.seats);
    for (std::size_t i = 0; i < trial.seats.size(); ++i) {
      misses_[trial.seats[i].workload].push_back(
          {index, progress_error(trial.seen.progress[i], expected.progress[i]),
           std::log(trial.seen.power_w / expected.power_w)});
    }
  }
}

Balance Model::balance(Mechanism mechanism, std::span<const Seat> seats,
                       const Supply& supply) const {
  return physics_.balance(
      mechanism, seats, constants_, [this](std::size_t workload) { return traits_[workload]; },
      supply);
}

Model::Correction Model::correction(Mechanism mechanism, std::span<const Seat> seats,
                                    std::size_t member) const {
  constexpr double kBeyondReach = 10;
  Correction sum;
  for (const Miss& miss : misses_[seats[member].workload]) {
    const GroupTrial& trial = physics_.group_trials()[miss.trial];
    const double far = distance(seats, trial.seats) / (2 * kNearby * kNearby);
    if (trial.mechanism == mechanism && far < kBeyondReach) {
      const double weight = std::exp(-far);
      sum = {sum.progress + weight * miss.progress, sum.power + weight * miss.power,
             sum.trust + weight};
    }
  }
  const double all = sum.trust + kWeightOfEquations;
  return {sum.progress / all, sum.power / all, sum.trust / all};
}

double Model::doubt(Mechanism mechanism, std::span<const Seat> seats, std::size_t member,
                    double progress) const {
  const Seat& seat = seats[member];
  const Profile& profile = profiles()[seat.workload];
  const double off_curve = 0.3 * profile.curve.gap(seat.share);
  if (seats.size() == 1) {
    return std::hypot(0.005, off_curve);
  }
  // The equations err in step with the slowdown that they predict, and less once they have seen
  // the members in company.
  const double slowdown =
      std::abs(std::log(profile.curve.at(seat.share, seat.remainder).progress / progress));
  double unfamiliar = 0;
  for (const Seat& other : seats) {
    const double seen = static_cast<double>(misses_[other.workload].size());
    const bool counted = profiles()[other.workload].evidence == Evidence::counters;
    unfamiliar +=
        (0.6 + (counted ? 0.4 : 1.2) * 4 / (4 + seen)) / static_cast<double>(seats.size());
  }
  const double spread = partitions(mechanism) ? 0.05 + 0.17 * slowdown : 0.12 + 0.35 * slowdown;
  return std::hypot(unfamiliar * spread, off_curve);
}

Prediction Model::predict(const Configuration& configuration) const {
  const Mechanism mechanism = configuration.mechanism;
  const std::vector<Seat> seats = physics_.seats(configuration);
  const Balance expected = balance(mechanism, seats);
  const auto members = static_cast<double>(seats.size());

  Prediction prediction{.outcome = {.configuration = configuration, .origin = Origin::predicted}};
  double power_w = expected.power_w;
  double mean_doubt = 0;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    const Correction nearby = seats.size() > 1 ? correction(mechanism, seats, i) : Correction{};
    const double left = doubt(mechanism, seats, i, expected.progress[i]) * (1 - 0.4 * nearby.trust);
    prediction.outcome.rates_per_s.push_back(with_doubt(
        expected.progress[i] * std::exp(nearby.progress) * profiles()[seats[i].workload].rate_per_s,
        left));
    power_w *= std::exp(nearby.power / members);
    mean_doubt += left / members;
  }
  // At the limit, a wrong guess shows in the clock instead of the power.
  const bool held = expected.power_w > 0.999 * card().limit_w && expected.clock < 0.93;
  prediction.outcome.power_w =
      with_doubt(power_w, held ? 0.008 : std::min(0.01 + mean_doubt / 5, 0.06));
  if (card().top_mhz) {
    prediction.core_mhz = expected.clock * *card().top_mhz;
  }
  return prediction;
}

Limit Model::limit(const Configuration& configuration) const {
  const std::vector<Seat> seats = physics_.seats(configuration);
  if (seats.size() > 1 && !partitions(configuration.mechanism)) {
    return Limit::turns;
  }
  std::vector<Tenant> tenants;
  const Contention contention(card(), constants_);
  tenants.reserve(seats.size());
  for (const Seat& seat : seats) {
    tenants.push_back(contention.tenant(profiles()[seat.workload], traits_[seat.workload],
                                        seat.share, seat.remainder));
  }
  constexpr double kMore = 1.05;
  constexpr std::array<std::pair<Limit, Supply>, 4> kWhatIfs{{{Limit::sms, {.sms = kMore}},
                                                              {Limit::dram, {.dram = kMore}},
                                                              {Limit::l2, {.l2 = kMore}},
                                                              {Limit::power, {.power = kMore}}}};
  return std::ranges::max(kWhatIfs, {},
                          [&](const auto& what_if) {
                            const auto progress =
                                contention.balance(tenants, what_if.second).progress;
                            return std::accumulate(progress.begin(), progress.end(), 0.0);
                          })
      .first;
}

Tenant Model::tenant(std::size_t workload, int sms, bool remainder) const {
  return Contention(card(), constants_)
      .tenant(profiles()[workload], traits_[workload], card().share(sms), remainder);
}

Balance Model::on_partitions(std::span<const Tenant> tenants) const {
  return Contention(card(), constants_).balance(tenants);
}

Balance Model::on_streams(std::span<const std::size_t> workloads) const {
  std::array<Seat, kLargestPredictedGroup> seats;
  std::ranges::transform(workloads, seats.begin(),
                         [](std::size_t workload) { return Seat{.workload = workload}; });
  return balance(Mechanism::streams, {seats.data(), workloads.size()});
}

}  // namespace cowatt
