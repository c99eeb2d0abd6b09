// Reading count::Tally fields for the rows of counted metrics.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "count/launch_counts.h"
#include "isa/program.h"
#include "metrics/catalogue.h"

namespace warpgrind::metrics {

using count::TallyField;
using KindFilter = std::function<bool(const isa::InstructionKind&)>;
using InstanceReader = std::function<Instances(const Observed&)>;

bool any_kind(const isa::InstructionKind&);
KindFilter with_opcode(std::vector<std::string_view> opcodes);

// `field`, added up over the instructions that pass `filter`: for each sub-partition, for each SM, and in all.
InstanceReader by_subpartition(TallyField field, KindFilter filter = any_kind);
InstanceReader by_sm(TallyField field, KindFilter filter = any_kind);
double total(const Observed& seen, TallyField field, const KindFilter& filter = any_kind);

// `first + factor * second`, instance by instance.
InstanceReader combined(InstanceReader first, double factor, InstanceReader second);
InstanceReader scaled(double factor, InstanceReader reader);

}  // namespace warpgrind::metrics
