#pragma once

namespace octavo {

/// Keeps Highway to the instructions that oneDNN allows itself, so that one limit, such as
/// ONEDNN_MAX_CPU_ISA, holds for every kernel. Only the first call does anything.
void MatchOneDnnInstructionSet();

/// The best 8-bit multiplication that oneDNN will use.
enum class ByteMultiplier { kPairs, kVnni, kAmx };
ByteMultiplier OneDnnByteMultiplier();

}  // namespace octavo
