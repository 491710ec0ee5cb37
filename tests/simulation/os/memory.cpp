#include "tests/simulation/os/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace iolaus::simulation {

/// It lives on after its account, until the last block that was charged to it is freed.
struct HeapUsage {
    std::size_t held = 0;
    std::size_t peak = 0;
    bool closed = false;
};

namespace {

/// Precedes each block. It is charged too, in place of malloc's own overhead.
struct alignas(std::max_align_t) BlockHeader {
    HeapUsage* owner;
    std::size_t bytes;
};

HeapUsage* current = nullptr;

void delete_if_unused(HeapUsage* usage) {
    if (usage->closed && usage->held == 0) delete usage;
}

void* allocate(std::size_t size) {
    const std::size_t bytes = sizeof(BlockHeader) + size;
    void* const block = std::malloc(bytes);
    if (block == nullptr) throw std::bad_alloc();
    if (current != nullptr) current->peak = std::max(current->peak, current->held += bytes);
    return new (block) BlockHeader{current, bytes} + 1;
}

void release(void* memory) {
    if (memory == nullptr) return;
    BlockHeader* const header = static_cast<BlockHeader*>(memory) - 1;
    if (header->owner != nullptr) {
        header->owner->held -= header->bytes;
        delete_if_unused(header->owner);
    }
    // A use after this then fails at once. Large blocks are left alone, as most of their pages are untouched.
    if (header->bytes <= 4096) std::memset(memory, 0xdb, header->bytes - sizeof(BlockHeader));
    asm volatile("" : : : "memory");  // The compiler would drop a store that precedes free().
    std::free(header);
}

}  // namespace

Account::Account() : usage_(new HeapUsage) {}

Account::~Account() {
    usage_->closed = true;
    delete_if_unused(usage_);
}

std::size_t Account::held() const {
    return usage_->held;
}

std::size_t Account::peak() const {
    return usage_->peak;
}

Charging::Charging(Account* account)
    : previous_(std::exchange(current, account != nullptr ? account->usage_ : nullptr)) {}

Charging::~Charging() {
    current = previous_;
}

}  // namespace iolaus::simulation

[[gnu::noinline]] void* operator new(std::size_t size) {
    return iolaus::simulation::allocate(size);
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    iolaus::simulation::release(memory);
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
    iolaus::simulation::release(memory);
}
