// A Tally for each sub-partition and each kind of instruction. Each kind has only the fields that it can add to, since
// filling, merging and reading this table is most of what a short launch costs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "count/tally.h"
#include "isa/program.h"

namespace warpgrind::count {

class UnitCounts {
 public:
  static constexpr std::size_t kCommonFields = 4;

  // One kind's fields in one sub-partition.
  class Cell {
   public:
    Cell(std::uint64_t* counts, std::size_t skipped) : counts_(counts), skipped_(skipped) {}

    // The kind must have that field.
    std::uint64_t& operator[](TallyField field) const {
      const std::size_t position = position_of(field);
      return counts_[position < kCommonFields ? position : position - skipped_];
    }

   private:
    std::uint64_t* counts_;
    std::size_t skipped_;
  };

  // The common fields, then those that follow the `skipped` ones, up to `end`.
  struct Layout {
    std::uint32_t column = 0;
    std::uint8_t skipped = 0, end = kCommonFields;
  };
  // One sub-partition's.
  struct Row {
    Cell cell(std::size_t kind) const { return {counts + layouts[kind].column, layouts[kind].skipped}; }

    std::uint64_t* counts = nullptr;
    const Layout* layouts = nullptr;
  };

  UnitCounts() = default;
  UnitCounts(std::span<const isa::InstructionKind> kinds, std::size_t subpartitions);

  Row row(std::size_t subpartition) { return {&counts_[subpartition * width_], layouts_.data()}; }
  std::size_t width() const { return width_; }

  // Adds that field to each sub-partition's sum.
  void add_to(std::span<double> sums, std::size_t kind, TallyField field) const;

  UnitCounts& operator+=(const UnitCounts& other);
  bool operator==(const UnitCounts& other) const { return counts_ == other.counts_; }

 private:
  std::vector<Layout> layouts_;  // by Program::kinds
  std::size_t width_ = 0;
  std::vector<std::uint64_t> counts_;  // those of SM 0 first
};

}  // namespace warpgrind::count
