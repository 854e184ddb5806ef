#ifndef CODELET_WALK_1
#define CODELET_WALK_1

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

namespace codelet {
namespace walk1 {

// A register's bits, and whether they follow from the vertex state alone.
struct Word {
  std::uint32_t bits;
  bool known;
};

// Memory whose contents are known: a field of the vertex state, or a table of rows.
struct Block {
  std::uint32_t address;
  // If not 0, the contents repeat for this many bytes.
  std::uint32_t repeats;
  std::vector<std::uint8_t> bytes;

  void append(unsigned size, std::uint64_t value) {
    for (unsigned i = 0; i < size; ++i) bytes.push_back(std::uint8_t(value >> 8 * i));
  }
};

// One context's way through the code. Only what decides a branch or a count is computed.
struct Walk {
  const std::vector<Block> &blocks;
  std::map<std::uint32_t, Word> frame;
  // For a supervisor, clocks.
  std::uint64_t slots = 0;
  std::uint32_t coin = 1, guesses = 0;
  // Under a supervisor: where a worker is launched, the registers that it keeps, and the frame that all share.
  std::uint32_t entry = 0;
  Word m[12] = {}, a[8] = {};
  Walk *supervisor = nullptr, *workers = nullptr;
  std::uint64_t ready[12] = {}, workers_done = 0;

  explicit Walk(const std::vector<Block> &known) : blocks(known) {}

  Word load(Word at, unsigned size) const {
    Word word{0, at.known};
    for (unsigned i = 0; i < size; ++i) {
      const Word part = byte(at.bits + i);
      word = {word.bits | part.bits << 8 * i, word.known && part.known};
    }
    return word;
  }
  Word byte(std::uint32_t at) const {
    const auto &words = is_shared(at) ? supervisor->frame : frame;
    const auto kept = words.find(at & ~3u);
    if (kept != words.end()) return {kept->second.bits >> 8 * (at & 3) & 255, kept->second.known};
    for (const Block &block : blocks) {
      const std::size_t offset = at - block.address, size = block.bytes.size();
      if (offset < size || offset < block.repeats) return {block.bytes[offset % size], true};
    }
    return {0, false};
  }
  void store(Word at, Word value) {
    if (at.known) (is_shared(at.bits) ? supervisor->frame : frame)[at.bits] = value;
  }
  bool is_shared(std::uint32_t at) const { return supervisor && at < 0x8000; }
  // The supervisor stalls on a register that was written under six clocks before.
  void issue(unsigned reads, unsigned writes, unsigned clocks) {
    bool stalls = false;
    for (unsigned n = 0; n < 12; ++n) stalls |= (reads >> n & 1) && slots < ready[n];
    slots += stalls ? 6 : 0;
    for (unsigned n = 0; n < 12; ++n) ready[n] = writes >> n & 1 ? slots + 6 : ready[n];
    slots += clocks;
  }
  // It stands still while all six run.
  void launch(void (*code)(Walk &, std::uint32_t), Word at) {
    std::uint64_t least = ~0ull, most = 0;
    for (std::uint32_t id = 0; id < 6; ++id) {
      Walk &worker = workers[id];
      worker.entry = at.bits, worker.slots = 0, worker.guesses = guesses;
      code(worker, id);
      guesses = worker.guesses;
      least = std::min(least, 6 * worker.slots + id), most = std::max(most, 6 * worker.slots + id);
    }
    workers_done = slots + most;
    slots += least;
  }
  void sync() { slots = std::max(slots, workers_done) + 6; }
  // A branch on the data goes each way half of the time.
  bool test(Word condition) {
    if (condition.known) return condition.bits != 0;
    ++guesses;
    coin = coin * 1664525u + 1013904223u;
    return coin >> 31 != 0;
  }
  // Guesses can contradict each other and give a range that ends before it starts. Its loop is left at once.
  bool has_trips(Word count) { return test(count) && (guesses == 0 || count.bits >> 31 == 0); }
  // A count or a jump that depends on the data is taken as it would be on zeros, within `mask`.
  // A count that reaches the mask has wrapped, because a guess passed a test that zeros would have failed.
  std::uint32_t take(Word value, std::uint32_t mask) {
    guesses += !value.known;
    return !value.known && value.bits >= mask ? 0 : value.bits & mask;
  }
  bool endless() const { return guesses > 1u << 24 || slots >> 34 != 0; }
};

inline Word extend(Word value, unsigned bits) {
  const std::uint32_t sign = 1u << (bits - 1);
  return {(value.bits ^ sign) - sign, value.known};
}

inline std::uint32_t leading_zeros(std::uint32_t bits) { return bits == 0 ? 32 : leading_zeros(bits >> 1) - 1; }
inline std::uint32_t ones(std::uint32_t bits) { return bits == 0 ? 0 : 1 + ones(bits & (bits - 1)); }

// Each byte of `order` names one of the eight bytes of `low` and `high`.
inline std::uint32_t pick(std::uint32_t low, std::uint32_t high, std::uint32_t order) {
  const std::uint64_t both = std::uint64_t(high) << 32 | low;
  std::uint32_t picked = 0;
  for (unsigned at = 0; at < 32; at += 8) picked |= std::uint32_t(both >> 8 * (order >> at & 7) & 255) << at;
  return picked;
}

inline std::uint32_t sum(const std::vector<std::uint32_t> &all) { return std::accumulate(all.begin(), all.end(), 0u); }

// Where the fields lie, and what is known to lie in memory.
struct Memory {
  std::vector<Block> blocks;
  std::uint32_t next, gap;

  Memory(std::uint32_t start, bool apart) : next(start), gap(apart ? 0x10000 : 64) {}

  std::uint32_t place(std::uint32_t bytes, std::uint32_t align, std::uint32_t least) {
    // An address has 20 bits.
    const std::uint32_t at = (std::max(next < 0x100000 ? next : next - 0x80000, least) + align - 1) & 0xFFFFF & ~(align - 1);
    next = at + bytes + gap;
    return at;
  }
  Block &block(std::uint32_t address, std::uint32_t repeats) {
    blocks.push_back({address, repeats, {}});
    return blocks.back();
  }
  // A worker issues once in six clocks, and the slowest one decides.
  std::uint64_t clocks(void (*code)(Walk &, std::uint32_t), std::uint32_t workers, bool *guessed) const {
    std::uint64_t slots = 0;
    if (guessed) *guessed = false;
    for (std::uint32_t worker = 0; worker < workers; ++worker) {
      Walk walk(blocks);
      code(walk, worker);
      slots = std::max(slots, walk.slots);
      if (guessed && walk.guesses != 0) *guessed = true;
    }
    return 6 * slots;
  }
  std::uint64_t supervised(void (*code)(Walk &, std::uint32_t), std::uint32_t state, std::uint32_t stack, bool *guessed) const {
    Walk supervisor(blocks);
    std::vector<Walk> workers(6, supervisor);
    for (Walk &worker : workers) worker.supervisor = &supervisor;
    supervisor.workers = workers.data();
    supervisor.m[0] = {state, true}, supervisor.m[10] = {0, true}, supervisor.m[11] = {state + stack, true};
    code(supervisor, 0);
    if (guessed) *guessed = supervisor.guesses != 0;
    return supervisor.slots;
  }
};

} // namespace walk1
} // namespace codelet

#endif
