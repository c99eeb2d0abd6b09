#ifdef __x86_64__
#include "exec/native/lane_assembler.h"

#include <algorithm>
#include <cstddef>

#include "exec/native/host_registers.h"
#include "isa/simd.h"

namespace warpgrind::exec {
namespace {

using isa::u32;
using Xbyak::Xmm;
using namespace Xbyak::util;
using namespace host;

constexpr std::size_t kPoolRows = 1 << 15;
constexpr int kRegisters = 16;

Xbyak::Address members_of(u32 barrier) {
  constexpr std::size_t kMembers = offsetof(isa::Warp, convergence) + offsetof(isa::Convergence, members);
  return dword[kWarp + (kMembers + barrier * sizeof(isa::LaneMask))];
}

}  // namespace

LaneAssembler::LaneAssembler(const LaunchConstants& constants, Xbyak::CodeGenerator& code)
    : constants_(constants),
      liveness_(*constants.program),
      vector_bytes_(constants.program->target == isa::SimdTarget::Avx512 ? 64 : 32),
      code_(code) {
  pool_.reserve(kPoolRows);
  std::copy_n(isa::kLaneBits.lane, std::size(PoolRow{}.lanes), pool_.emplace_back().lanes);
  const auto vector = [&](int number) { return wide() ? Xmm(Xbyak::Zmm(number)) : Xmm(Xbyak::Ymm(number)); };
  scratch_ = vector(0);
  second_scratch_ = vector(1);
  active_ = vector(2);
  for (int number = 3; number < kRegisters; ++number) registers_.push_back(std::make_shared<Xmm>(vector(number)));
}

bool LaneAssembler::has_room() const { return pool_.size() + 32 * Trace::kLongest < kPoolRows; }

void LaneAssembler::begin_trace(bool partial) {
  partial_ = partial;
  cache_.clear();
  affine_.clear();
  code_.mov(kPool, address_of(pool_.data()));
}

void LaneAssembler::begin_vector(u32 index) {
  vector_ = index;
  index == 0 ? affine_before_phase_ = affine_ : affine_ = affine_before_phase_;
  if (partial_) code_.vmovaps(active_, *expand(active_lanes()).host);
}

void LaneAssembler::end_vector(const isa::Instruction& next) {
  guard_.reset();
  for (const Cached& cached : cache_) {
    if (is_live(cached, next)) write_back(cached);
  }
  std::erase_if(cache_, [](const Cached& cached) { return cached.home != Home::Constant; });
}

bool LaneAssembler::is_live(const Cached& cached, const isa::Instruction& at) const {
  if (cached.home == Home::Constant) return true;
  return cached.home == Home::Row ? liveness_.has_row(at, cached.index) : liveness_.has_predicate(at, cached.index);
}

// `to` is a whole vector, or has the width of a run. Returns false if its lanes are neither equal nor adjacent.
bool LaneAssembler::load_at_once(const Xmm& to, const Xbyak::RegExp& host, std::span<const u32> lanes) {
  const u32 stride = lanes[1] - lanes[0];
  const auto is_off = [&](u32 lane, u32 next) { return next - lane != stride; };
  if ((stride != 0 && stride != sizeof(u32)) || std::ranges::adjacent_find(lanes, is_off) != lanes.end()) return false;
  stride ? code_.vmovups(to, ptr[host + lanes[0]]) : code_.vpbroadcastd(to, ptr[host + lanes[0]]);
  return true;
}

// The host's gathers are slower than this on most CPUs.
void LaneAssembler::load_run(const Xbyak::Ymm& to, const Xbyak::RegExp& host, std::span<const u32> lanes) {
  if (load_at_once(to, host, lanes)) return;
  const Xbyak::Ymm word(second_scratch_.getIdx());
  code_.vpbroadcastd(to, ptr[host + lanes[0]]);
  for (u32 lane = 1; lane < lanes.size(); ++lane) {
    code_.vpbroadcastd(word, ptr[host + lanes[lane]]);
    code_.vpblendd(to, to, word, 1 << lane);
  }
}

Value LaneAssembler::load(const FusedLoads::Source& source, u32 word) {
  constexpr u32 kRun = AccessPattern::kRun;
  const std::size_t count = vector_bytes_ / sizeof(u32);
  const std::span<const u32> lanes = std::span(source.lanes.lane).subspan(vector_ * count, count);
  const Xbyak::RegExp host = kHosts[source.group] + static_cast<std::size_t>(source.offset + std::int64_t{4} * word);
  Value loaded = fresh();
  if (load_at_once(*loaded.host, host, lanes)) return loaded;
  load_run(Xbyak::Ymm(loaded.host->getIdx()), host, lanes.first(kRun));
  if (wide()) {
    const Xbyak::Ymm upper(scratch_.getIdx());
    const Xbyak::Zmm whole(loaded.host->getIdx());
    load_run(upper, host, lanes.last(kRun));
    code_.vinsertf32x8(whole, whole, upper, 1);
  }
  return loaded;
}

Xbyak::Address LaneAssembler::row_address(u32 row) const {
  return ptr[kRows + (row * sizeof(isa::Row) + std::size_t{vector_} * vector_bytes_)];
}

Xbyak::Address LaneAssembler::pooled(u32 constant) {
  const auto [entry, added] = pool_positions_.try_emplace(constant, pool_.size());
  if (added) std::ranges::fill(pool_.emplace_back().lanes, constant);
  return ptr[kPool + entry->second * sizeof(PoolRow)];
}

Xbyak::RegExp LaneAssembler::pooled(const isa::Row& row) {
  const auto [entry, added] = row_positions_.try_emplace({std::begin(row.lane), std::end(row.lane)}, pool_.size());
  for (std::size_t lane = 0; added && lane < isa::kWarpSize; lane += std::size(PoolRow{}.lanes))
    std::copy_n(row.lane + lane, std::size(PoolRow{}.lanes), pool_.emplace_back().lanes);
  return kPool + entry->second * sizeof(PoolRow);
}

// The bits of this vector's lanes, in a mask of the warp's.
Xbyak::Address LaneAssembler::own_bits(const Xbyak::RegExp& mask) const {
  return wide() ? word[mask + std::size_t{vector_} * 2] : byte[mask + vector_];
}

// A register is free when only `registers_` holds it. No recipe holds nearly all of them.
Value LaneAssembler::fresh() {
  for (;;) {
    const auto free = std::ranges::find(registers_, 1, &std::shared_ptr<const Xmm>::use_count);
    if (free != registers_.end()) return Value(*free);
    const auto victim = std::ranges::find_if(cache_, [](const Cached& cached) { return cached.value.host != nullptr; });
    if (victim == cache_.end()) throw Xbyak::Error(Xbyak::ERR_INTERNAL);
    write_back(*victim);
    cache_.erase(victim);
  }
}

std::optional<Value> LaneAssembler::find(Home home, u32 index) {
  const auto found = std::ranges::find_if(cache_, [&](const Cached& c) { return c.home == home && c.index == index; });
  if (found != cache_.end()) {
    std::rotate(found, found + 1, cache_.end());
    return cache_.back().value;
  }
  const auto affine = home == Home::Constant ? affine_.end() : affine_.find(place_of(home, index));
  if (affine == affine_.end()) return std::nullopt;
  const Value value = spread(affine->second);
  cache_.push_back({home, index, value});
  return value;
}

void LaneAssembler::drop(Place place) {
  std::erase_if(cache_, [&](const Cached& c) { return c.home == home_of(place) && c.index == place.index; });
  affine_.erase(place);
}

void LaneAssembler::assign(Home home, u32 index, const Value& value) {
  drop(place_of(home, index));
  cache_.push_back({home, index, value, true, !partial_ || instruction_->widen != 0});
}

Value LaneAssembler::spread(const Affine& value) {
  if (value.is_constant()) return value.scalar.offset;
  isa::Row offsets = value.lanes;
  for (u32& lane : offsets.lane) lane += value.scalar.offset;
  const Xbyak::Address added = ptr[pooled(offsets) + std::size_t{vector_} * vector_bytes_];
  Value result = fresh();
  if (!value.scalar.node) return code_.vmovaps(*result.host, added), result;
  code_.vpbroadcastd(*result.host, ptr[scalar(*value.scalar.node)]);
  code_.vpaddd(*result.host, *result.host, added);
  return result;
}

void LaneAssembler::assign_affine(Place place, const Affine& value) {
  drop(place);
  affine_[place] = value;
}

void LaneAssembler::drop_affine(isa::Operand replaced) {
  for (u32 word = 0; word < replaced.words; ++word) affine_.erase({Place::Kind::Row, replaced.row + word});
}

void LaneAssembler::store_affine(Place place) {
  if (affine_.contains(place)) assign(home_of(place), place.index, Value(*find(home_of(place), place.index)));
}

void LaneAssembler::store_affine(isa::Operand operand) {
  for (u32 word = 0; word < operand.words; ++word) store_affine(Place{Place::Kind::Row, operand.row + word});
}

void LaneAssembler::store_all_affine(const isa::Instruction& next) {
  while (!affine_.empty()) {
    const Place place = affine_.begin()->first;
    is_live({home_of(place), place.index, 0}, next) ? store_affine(place) : drop(place);
  }
}

// Takes no register, as it runs when none is free.
void LaneAssembler::write_back(const Cached& cached) {
  if (!cached.dirty) return;
  const Xmm& value = cached.value.host && !cached.has_host_nans ? *cached.value.host : scratch_;
  if (cached.has_host_nans) replace_nans(scratch_, *cached.value.host);
  if (!cached.value.host) code_.vmovaps(scratch_, pooled(cached.value.constant));
  if (cached.home == Home::Predicate) {
    const Xbyak::Reg bits = collect_lanes(value);
    if (cached.all_lanes) return code_.mov(own_bits(predicate(cached.index)), bits);
    code_.xor_(bits, own_bits(predicate(cached.index)));
    code_.and_(bits, own_bits(active_lanes()));
    code_.xor_(own_bits(predicate(cached.index)), bits);
  } else if (cached.all_lanes) {
    code_.vmovaps(row_address(cached.index), value);
  } else {
    code_.vmovaps(second_scratch_, row_address(cached.index));
    blend(second_scratch_, active_, value, second_scratch_);
    code_.vmovaps(row_address(cached.index), second_scratch_);
  }
}

// It changes the first scratch register.
void LaneAssembler::replace_nans(const Xmm& to, const Xmm& from) {
  constexpr int kUnordered = 3;
  constexpr u32 kCardsNan = 0x7fff'ffff;
  if (wide()) {
    code_.vcmpps(k1, from, from, kUnordered);
    code_.vpblendmd(to | k1, from, pooled(kCardsNan));
  } else {
    code_.vcmpps(scratch_, from, from, kUnordered);
    code_.vblendvps(to, from, pooled(kCardsNan), scratch_);
  }
}

Value LaneAssembler::with_cards_nans(const Value& value) {
  const Value held = in_register(value);
  Value result = fresh();
  replace_nans(*result.host, *held.host);
  return result;
}

Value LaneAssembler::in_register(const Value& value) {
  if (value.host) return value;
  if (const std::optional<Value> cached = find(Home::Constant, value.constant)) return *cached;
  Value loaded = fresh();
  code_.vmovaps(*loaded.host, pooled(value.constant));
  cache_.push_back({Home::Constant, value.constant, loaded});
  return loaded;
}

Value LaneAssembler::expand(const Xbyak::RegExp& mask) {
  Value condition = fresh();
  const Xmm& to = *condition.host;
  if (wide()) {
    code_.kmovw(k1, own_bits(mask));
    code_.vpmovm2d(to, k1);
  } else {
    code_.vpbroadcastb(to, own_bits(mask));
    code_.vpand(to, to, ptr[kPool]);
    code_.vpcmpeqd(to, to, ptr[kPool]);
  }
  return condition;
}

Xbyak::Reg LaneAssembler::collect_lanes(const Xmm& condition) {
  if (!wide()) return code_.vmovmskps(eax, condition), al;
  code_.vpmovd2m(k1, condition);
  code_.kmovw(eax, k1);
  return ax;
}

void LaneAssembler::blend(const Xmm& to, const Xmm& condition, const Xmm& if_true, const Xmm& if_false) {
  if (!wide()) return code_.vblendvps(to, if_false, if_true, condition);
  code_.vpmovd2m(k1, condition);
  code_.vpblendmd(to | k1, if_false, if_true);
}

void LaneAssembler::begin_instruction(const isa::Instruction& instruction, bool is_guarded) {
  instruction_ = &instruction;
  guard_.reset();
  std::erase_if(cache_, [&](const Cached& cached) { return !is_live(cached, instruction); });
  if (is_guarded) guard_ = test(instruction.guard);
}

void LaneAssembler::save_guard(u32 number) {
  const Xbyak::Reg bits = collect_lanes(*in_register(*guard_).host);
  code_.mov(own_bits(guard(number)), bits);
}

Value LaneAssembler::read(isa::Operand operand, u32 word) {
  const u32 row = operand.row + word;
  if (operand.file == isa::File::Launch) return constants_.rows[row][0];
  if (const std::optional<Value> cached = find(Home::Row, row))
    return cache_.back().has_host_nans ? with_cards_nans(*cached) : *cached;
  Value loaded = fresh();
  code_.vmovaps(*loaded.host, row_address(row));
  cache_.push_back({Home::Row, row, loaded});
  return loaded;
}

Value LaneAssembler::read_float(isa::Operand operand) {
  const std::optional<Value> cached = operand.file == isa::File::Warp ? find(Home::Row, operand.row) : std::nullopt;
  return cached ? *cached : read(operand);
}

void LaneAssembler::write_float(isa::Operand operand, const Value& value) {
  if (guard_ || !value.host) return write(operand, 0, with_cards_nans(value));
  assign(Home::Row, operand.row, value);
  cache_.back().has_host_nans = true;
}

Value LaneAssembler::test(isa::Predicate predicate) {
  const u32 flip = predicate.flip ? ~0U : 0;
  if (predicate.is_constant()) return ~flip;
  std::optional<Value> condition = find(Home::Predicate, predicate.index);
  if (!condition) {
    condition = expand(host::predicate(predicate.index));
    cache_.push_back({Home::Predicate, predicate.index, *condition});
  }
  return apply(LaneOp::Xor, *condition, flip);
}

void LaneAssembler::write(isa::Operand operand, u32 word, const Value& value) {
  assign(Home::Row, operand.row + word, guard_ ? select(*guard_, value, read(operand, word)) : value);
}

void LaneAssembler::set(isa::Predicate predicate, const Value& condition) {
  if (predicate.index == isa::Predicate::kDiscard) return;
  assign(Home::Predicate, predicate.index, guard_ ? select(*guard_, condition, test(predicate)) : condition);
}

Value LaneAssembler::thread_index(int axis) {
  Value index = fresh();
  code_.imul(eax, dword[kWarp + offsetof(isa::Warp, index)], 3 * sizeof(isa::Row));
  code_.mov(r8, address_of(constants_.thread_indices.data() + axis));
  code_.vmovaps(*index.host, ptr[r8 + rax + std::size_t{vector_} * vector_bytes_]);
  return index;
}

Value LaneAssembler::block_index(int axis) {
  Value index = fresh();
  code_.mov(rax, ptr[kWarp + offsetof(isa::Warp, block)]);
  code_.vpbroadcastd(*index.host, ptr[rax + (offsetof(isa::BlockState, index) + axis * sizeof(u32))]);
  return index;
}

void LaneAssembler::join_convergence(u32 barrier) {
  if (vector_ > 0) return;
  code_.mov(eax, ptr[active_lanes()]);
  code_.or_(members_of(barrier), eax);
}

void LaneAssembler::clear_convergence(u32 barrier) {
  if (vector_ == 0) code_.mov(members_of(barrier), 0);
}

Value LaneAssembler::compute(LaneOp op, const Value& a, const Value& b) {
  using enum LaneOp;
  const bool by_immediate = is_shift(op) && !b.host;
  const Value first = in_register(a);
  Value result = fresh();
  const Xbyak::Address constant = b.host || by_immediate ? ptr[kPool] : pooled(b.constant);
  const Xmm &to = *result.host, &x = *first.host;
  const Xbyak::Operand& y = b.host ? static_cast<const Xbyak::Operand&>(*b.host) : constant;
  const std::uint8_t count = std::min(b.constant, 32U);
  switch (op) {
    case Add: code_.vpaddd(to, x, y); break;
    case Subtract: code_.vpsubd(to, x, y); break;
    case Multiply: code_.vpmulld(to, x, y); break;
    case And: code_.vandps(to, x, y); break;
    case AndNot: code_.vandnps(to, x, y); break;
    case Or: code_.vorps(to, x, y); break;
    case Xor: code_.vxorps(to, x, y); break;
    case Equal: wide() ? code_.vpcmpeqd(k1, x, y) : code_.vpcmpeqd(to, x, y); break;
    case Greater: wide() ? code_.vpcmpgtd(k1, x, y) : code_.vpcmpgtd(to, x, y); break;
    case Min: code_.vpminsd(to, x, y); break;
    case Max: code_.vpmaxsd(to, x, y); break;
    case ShiftLeft: by_immediate ? code_.vpslld(to, x, count) : code_.vpsllvd(to, x, y); break;
    case ShiftRight: by_immediate ? code_.vpsrld(to, x, count) : code_.vpsrlvd(to, x, y); break;
    case ShiftRightSigned: by_immediate ? code_.vpsrad(to, x, count) : code_.vpsravd(to, x, y); break;
    case FloatAdd: code_.vaddps(to, x, y); break;
    case FloatMultiply: code_.vmulps(to, x, y); break;
    case MultiplyHigh:
    case MultiplyHighUnsigned:
      // The host multiplies the even lanes, so the odd ones move down for a second product.
      code_.vpshufd(scratch_, x, 0xf5);
      code_.vpshufd(to, y, 0xf5);
      op == MultiplyHigh ? code_.vpmuldq(scratch_, scratch_, to) : code_.vpmuludq(scratch_, scratch_, to);
      op == MultiplyHigh ? code_.vpmuldq(to, x, y) : code_.vpmuludq(to, x, y);
      code_.vshufps(to, to, scratch_, 0xdd);
      code_.vpshufd(to, to, 0xd8);
      break;
  }
  if (wide() && (op == Equal || op == Greater)) code_.vpmovm2d(to, k1);
  return result;
}

Value LaneAssembler::choose(const Value& condition, const Value& if_true, const Value& if_false) {
  const Value yes = in_register(if_true), no = in_register(if_false);
  Value result = fresh();
  blend(*result.host, *condition.host, *yes.host, *no.host);
  return result;
}

Value LaneAssembler::multiply_add_floats(const Value& a, const Value& b, const Value& c) {
  const Value x = in_register(a), y = in_register(b), z = in_register(c);
  Value result = fresh();
  code_.vmovaps(*result.host, *z.host);
  code_.vfmadd231ps(*result.host, *x.host, *y.host);
  return result;
}

Value LaneAssembler::compare_floats(int relation, const Value& a, const Value& b) {
  const Value x = in_register(a), y = in_register(b);
  Value result = fresh();
  if (wide()) {
    code_.vcmpps(k1, *x.host, *y.host, relation);
    code_.vpmovm2d(*result.host, k1);
  } else {
    code_.vcmpps(*result.host, *x.host, *y.host, relation);
  }
  return result;
}

}  // namespace warpgrind::exec
#endif
