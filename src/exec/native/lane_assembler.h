// Emits the arithmetic of a trace, one host vector of lanes after another. The host's vector registers are a write-back
// cache over the warp's rows and predicates.
#pragma once

#include <xbyak/xbyak.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/native/affine.h"
#include "exec/native/fused_loads.h"
#include "exec/native/liveness.h"

namespace warpgrind::exec {

class LaneAssembler final : public LaneBuilder {
 public:
  LaneAssembler(const LaunchConstants& constants, Xbyak::CodeGenerator& code);

  // Whether the constants of another trace are sure to fit.
  bool has_room() const;
  void begin_trace(bool partial);
  // For code that comes between phases and may change the host's vector registers.
  void forget_registers() { cache_.clear(); }

  // A phase is, for each vector, `begin_vector`, its instructions and `end_vector`, which stores what may be read from
  // `next` on.
  isa::u32 vector_count() const { return sizeof(isa::Row) / vector_bytes_; }
  void begin_vector(isa::u32 index);
  void end_vector(const isa::Instruction& next);

  // The writes that follow are this instruction's.
  void begin_instruction(const isa::Instruction& instruction, bool is_guarded);
  // Into TraceFrame::guards.
  void save_guard(isa::u32 number);
  Value load(const FusedLoads::Source& source, isa::u32 word);

  // An affine value stays out of the warp, from phase to phase, until it is stored.
  void assign_affine(Place place, const Affine& value);
  void drop_affine(isa::Operand replaced);
  void store_affine(isa::Operand operand);
  void store_all_affine(const isa::Instruction& next);

  Xbyak::RegExp pooled(const isa::Row& row);

  Value read(isa::Operand operand, isa::u32 word = 0) override;
  Value test(isa::Predicate predicate) override;
  void write(isa::Operand operand, isa::u32 word, const Value& value) override;
  void set(isa::Predicate predicate, const Value& condition) override;
  Value read_float(isa::Operand operand) override;
  void write_float(isa::Operand operand, const Value& value) override;
  Value thread_index(int axis) override;
  Value block_index(int axis) override;
  void join_convergence(isa::u32 barrier) override;
  void clear_convergence(isa::u32 barrier) override;
  Value multiply_add_floats(const Value& a, const Value& b, const Value& c) override;
  Value compare_floats(int relation, const Value& a, const Value& b) override;

 private:
  // A row of the warp, a predicate, or a constant that is in a register.
  enum class Home : isa::u8 { Row, Predicate, Constant };
  struct Cached {
    Home home;
    isa::u32 index;
    Value value;
    bool dirty = false, all_lanes = false;
    bool has_host_nans = false;
  };

  struct alignas(64) PoolRow {
    isa::u32 lanes[16];
  };

  static Home home_of(Place place) { return place.kind == Place::Kind::Row ? Home::Row : Home::Predicate; }
  static Place place_of(Home home, isa::u32 index) {
    return {home == Home::Row ? Place::Kind::Row : Place::Kind::Predicate, index};
  }

  Value compute(LaneOp op, const Value& a, const Value& b) override;
  Value choose(const Value& condition, const Value& if_true, const Value& if_false) override;
  Value spread(const Affine& value);
  void store_affine(Place place);
  void drop(Place place);
  bool wide() const { return vector_bytes_ == 64; }
  Value fresh();
  Value in_register(const Value& value);
  Value expand(const Xbyak::RegExp& mask);
  // Returns the register that has a bit for each lane of the vector.
  Xbyak::Reg collect_lanes(const Xbyak::Xmm& condition);
  void blend(const Xbyak::Xmm& to, const Xbyak::Xmm& condition, const Xbyak::Xmm& if_true, const Xbyak::Xmm& if_false);
  bool load_at_once(const Xbyak::Xmm& to, const Xbyak::RegExp& host, std::span<const isa::u32> lanes);
  void load_run(const Xbyak::Ymm& to, const Xbyak::RegExp& host, std::span<const isa::u32> lanes);
  void replace_nans(const Xbyak::Xmm& to, const Xbyak::Xmm& from);
  Value with_cards_nans(const Value& value);
  Xbyak::Address row_address(isa::u32 row) const;
  Xbyak::Address own_bits(const Xbyak::RegExp& mask) const;
  Xbyak::Address pooled(isa::u32 constant);

  std::optional<Value> find(Home home, isa::u32 index);
  void assign(Home home, isa::u32 index, const Value& value);
  bool is_live(const Cached& cached, const isa::Instruction& at) const;
  void write_back(const Cached& cached);

  const LaunchConstants& constants_;
  const Liveness liveness_;
  const isa::u32 vector_bytes_;
  Xbyak::CodeGenerator& code_;
  std::vector<PoolRow> pool_;  // each lane's bit, then constants; it never moves
  std::map<isa::u32, isa::u32> pool_positions_;
  std::map<std::vector<isa::u32>, isa::u32> row_positions_;
  std::vector<std::shared_ptr<const Xbyak::Xmm>> registers_;
  Xbyak::Xmm scratch_, second_scratch_, active_;

  bool partial_ = false;
  isa::u32 vector_ = 0;
  std::vector<Cached> cache_;  // the least recently used first
  std::map<Place, Affine> affine_, affine_before_phase_;
  const isa::Instruction* instruction_ = nullptr;
  std::optional<Value> guard_;
};

}  // namespace warpgrind::exec
