// Indices and addresses mostly differ from lane to lane by amounts that never change. Such a value is one scalar and a
// row of constants, so it is computed once for a warp. Where that holds only for some scalars, as for a comparison or a
// carry, it is taken to hold as it does for one sample warp, and there is a check.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "exec/launch_constants.h"
#include "exec/native/lane_builder.h"
#include "exec/native/trace.h"

namespace warpgrind::exec {

// A node's value, if it has a node, plus a constant.
struct Scalar {
  std::optional<isa::u32> node;
  isa::u32 offset = 0;

  Scalar operator+(isa::u32 more) const { return {node, offset + more}; }
  auto operator<=>(const Scalar&) const = default;
};

struct Affine {
  Scalar scalar;     // lane 0's value
  isa::Row lanes{};  // each lane's distance from that

  bool is_uniform() const;
  bool is_constant() const { return !scalar.node && is_uniform(); }
};

// A row or a predicate of a warp.
struct Place {
  enum class Kind : isa::u8 { Row, Predicate };

  Kind kind = Kind::Row;
  isa::u32 index = 0;

  auto operator<=>(const Place&) const = default;
};

// What a warp computes and checks, in this order, before any instruction has changed it.
struct ScalarProgram {
  struct Node {
    enum class Kind : isa::u8 { Row, ThreadIndex, BlockIndex, Operation };

    Kind kind = Kind::Operation;
    isa::u32 index = 0;  // of the row or the axis
    LaneOp op = LaneOp::Add;
    Scalar a, b;  // a shift's second is constant

    auto operator<=>(const Node&) const = default;
  };
  struct Limit {
    Scalar value;
    isa::u32 most = 0;  // unsigned

    auto operator<=>(const Limit&) const = default;
  };

  std::map<isa::u32, isa::Row> row_distances;  // that those rows must have
  std::vector<Node> nodes;
  std::vector<Limit> limits;
};

// Follows the recipes of some of a whole warp's instructions, in their order.
class AffineBuilder final : public LaneBuilder {
 public:
  AffineBuilder(const LaunchConstants& constants, const isa::Warp& sample) : constants_(constants), sample_(sample) {}

  // Whether it has met something that is not affine since the last call. All that followed is then meaningless.
  bool take_failure() { return std::exchange(has_failed_, false); }
  const ScalarProgram& program() const { return program_; }
  // What the instructions have written since the last call.
  std::vector<std::pair<Place, Affine>> take_results() { return std::exchange(results_, {}); }
  // For the results of an instruction that it does not follow.
  void forget(const isa::Instruction& instruction);
  bool has_written(Place place) const { return written_.contains(place); }

  Affine affine(const Value& value) const;
  isa::u32 in_sample(Scalar scalar) const { return (scalar.node ? in_sample_[*scalar.node] : 0) + scalar.offset; }
  // Has every lane checked to lie between these two, going upwards and round. False if the sample's do not.
  bool require_between(const Affine& value, isa::u32 first, isa::u32 last);

  Value read(isa::Operand operand, isa::u32 word = 0) override;
  Value test(isa::Predicate predicate) override;
  void write(isa::Operand operand, isa::u32 word, const Value& value) override;
  void set(isa::Predicate predicate, const Value& condition) override;
  Value thread_index(int axis) override;
  Value block_index(int axis) override;

  Value read_float(isa::Operand) override { return fail(); }
  void write_float(isa::Operand, const Value&) override { fail(); }
  void join_convergence(isa::u32) override { fail(); }
  void clear_convergence(isa::u32) override { fail(); }
  Value multiply_add_floats(const Value&, const Value&, const Value&) override { return fail(); }
  Value compare_floats(int, const Value&, const Value&) override { return fail(); }

 private:
  Value compute(LaneOp op, const Value& a, const Value& b) override;
  Value choose(const Value&, const Value&, const Value&) override { return fail(); }
  Value fail() { return has_failed_ = true, 0; }

  Value value_of(const Affine& value);
  Scalar node(const ScalarProgram::Node& wanted, isa::u32 in_sample);
  Scalar operate(LaneOp op, Scalar a, Scalar b);
  Value linear(LaneOp op, const Affine& a, const Affine& b);
  Value by_bits(LaneOp op, const Affine& a, isa::u32 b);
  Value high_part(LaneOp op, const Affine& a, isa::u32 b);
  Value greater(const Affine& a, const Affine& b);
  void assign(Place place, const Value& value);

  const LaunchConstants& constants_;
  const isa::Warp& sample_;
  ScalarProgram program_;
  std::vector<isa::u32> in_sample_;  // by node
  std::vector<Affine> values_;
  std::map<Place, std::optional<Value>> written_;
  std::vector<std::pair<Place, Affine>> results_;
  bool has_failed_ = false;
};

}  // namespace warpgrind::exec
