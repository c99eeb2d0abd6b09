#include "cuda/backlog.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace warpgrind::cuda {
namespace {

constexpr std::chrono::milliseconds kStallCheckInterval{5};
// A card, too, makes the host wait when its queue is full.
constexpr std::size_t kMaxJobs = 4096;

}  // namespace

thread_local Backlog::Job* Backlog::current_ = nullptr;

Ticket Backlog::add(Ordering ordering, std::function<void()> run) {
  changed_.wait(lock_, [&] { return jobs_.size() < kMaxJobs; });
  jobs_.push_back({next_ticket_, std::move(ordering), std::move(run)});
  is_busy_ = true;
  find_runner();
  return next_ticket_++;
}

bool Backlog::wait(const Ordering& ordering, std::optional<Stall> unless) {
  for (const Ticket before = next_ticket_; holds_any(ordering, before);) {
    if (unless && has_stalled(*unless)) return false;
    require(!is_inside_job(), Status::NotPermitted);
    if (unless) {
      changed_.wait_for(lock_, kStallCheckInterval);
    } else {
      changed_.wait(lock_);
    }
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  return true;
}

void Backlog::unlocked(Patience patience, const std::function<void()>& body, std::function<std::uint64_t()> progress) {
  current_->patience = patience;
  current_->progress = std::move(progress);
  current_->progressed = Clock::now();
  find_runner();
  lock_.unlock();
  const std::unique_ptr<std::recursive_mutex, void (*)(std::recursive_mutex*)> relock(
      &lock_, [](std::recursive_mutex* lock) { lock->lock(); });
  body();
}

bool Backlog::holds_any(const Ordering& later, Ticket before) const {
  for (const Job& job : jobs_) {
    if (job.ticket >= before) break;
    const Ordering& earlier = job.ordering;
    if (later.everything || later.stream == earlier.stream || (later.legacy && earlier.blocking) ||
        (later.blocking && earlier.legacy) || std::ranges::count(later.tickets, job.ticket))
      return true;
  }
  return false;
}

// Whoever holds the lock finds every other running job inside `unlocked`.
bool Backlog::has_stalled(Stall stall) {
  const Clock::time_point now = Clock::now();
  bool stalled = !running_.empty();
  for (Job* job : running_) {
    const std::uint64_t progress = job->progress ? job->progress() : 0;
    if (std::exchange(job->last_progress, progress) != progress) job->progressed = now;
    stalled = stalled && now - job->progressed >= (stall == Stall::Brief ? job->patience.brief : job->patience.lasting);
  }
  return stalled;
}

bool Backlog::has_unstarted() const { return jobs_.size() > running_.size(); }

std::list<Backlog::Job>::iterator Backlog::next_to_start() {
  if (!running_.empty() && !has_stalled(Stall::Lasting)) return jobs_.end();
  return std::ranges::find_if(jobs_,
                              [&](const Job& job) { return !job.started && !holds_any(job.ordering, job.ticket); });
}

void Backlog::find_runner() {
  if (!has_unstarted()) return;
  if (idle_runners_ == 0) {
    std::thread([this] { run_jobs(); }).detach();
    ++idle_runners_;
  }
  changed_.notify_all();
}

void Backlog::run_jobs() {
  for (lock_.lock();;) {
    const auto job = next_to_start();
    if (job == jobs_.end()) {
      changed_.wait(lock_, [&] { return has_unstarted(); });
      if (!running_.empty()) changed_.wait_for(lock_, kStallCheckInterval);
      continue;
    }
    --idle_runners_;
    job->started = true;
    running_.push_back(current_ = &*job);
    try {
      job->run();
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
    std::erase(running_, std::exchange(current_, nullptr));
    jobs_.erase(job);
    is_busy_ = !jobs_.empty();
    ++idle_runners_;
    changed_.notify_all();
  }
}

}  // namespace warpgrind::cuda
