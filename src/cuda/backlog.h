// Work that may wait for something that the program does later, and all that is submitted while it lasts.
//
// Jobs run on threads of their own, one at a time and in the order of submission, and the submitter waits for each. So
// nothing overlaps unless a job stalls. Then the submitter goes on; and if the stall lasts, so do the jobs that CUDA
// does not order after that one. All of it happens under the API's lock, which only waiting and `unlocked` release.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>

#include "cuda/streams.h"

namespace warpgrind::cuda {

// Says which earlier jobs a job, or a host thread, must wait for.
struct Ordering {
  static Ordering in(const Stream& stream) {
    return {stream.id, stream.id == Stream::kLegacyId, !(stream.flags & Stream::kNonBlocking)};
  }
  static Ordering after(Ticket ticket) { return {.tickets = {ticket}}; }
  static Ordering after_all() { return {.everything = true}; }

  unsigned long long stream = 0;
  bool legacy = false, blocking = false, everything = false;
  std::vector<Ticket> tickets;
};

class Backlog {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Stall { Brief, Lasting };
  // How long a job must make no progress for each kind of stall.
  struct Patience {
    Clock::duration brief{}, lasting{};
  };

  explicit Backlog(std::recursive_mutex& lock) : lock_(lock) {}

  // This alone needs no lock.
  bool is_busy() const { return is_busy_; }
  bool holds_any(const Ordering& ordering) const { return holds_any(ordering, next_ticket_); }
  // Whether the caller is a job, such as a host function.
  static bool is_inside_job() { return current_ != nullptr; }

  Ticket add(Ordering ordering, std::function<void()> run);
  // Until the jobs that `ordering` names have ended, or else, returning false, until that stall. Throws what a job
  // threw.
  bool wait(const Ordering& ordering, std::optional<Stall> unless = std::nullopt);
  // For the part of a job that may wait. Other threads call `progress`, whose value changes while it gets anywhere.
  void unlocked(Patience patience, const std::function<void()>& body, std::function<std::uint64_t()> progress = {});

 private:
  struct Job {
    Ticket ticket = 0;
    Ordering ordering;
    std::function<void()> run;
    bool started = false;
    Patience patience;
    std::function<std::uint64_t()> progress;
    std::uint64_t last_progress = 0;
    Clock::time_point progressed;
  };

  bool holds_any(const Ordering& ordering, Ticket before) const;
  bool has_stalled(Stall stall);
  bool has_unstarted() const;
  std::list<Job>::iterator next_to_start();
  void find_runner();
  [[noreturn]] void run_jobs();

  static thread_local Job* current_;
  std::recursive_mutex& lock_;
  std::condition_variable_any changed_;
  std::list<Job> jobs_;  // those that have not ended, oldest first
  std::vector<Job*> running_;
  std::atomic<bool> is_busy_ = false;
  Ticket next_ticket_ = 1;
  unsigned idle_runners_ = 0;
  std::exception_ptr error_;
};

}  // namespace warpgrind::cuda
