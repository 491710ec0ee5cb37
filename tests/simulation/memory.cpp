#include "tests/simulation/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace iolaus::simulation {

/// It lives on after its account, until the last block that was charged to it is freed.
struct Balance {
    std::size_t held = 0;
    std::size_t peak = 0;
    bool closed = false;
};

namespace {

/// Precedes each block. It is charged too, in place of malloc's own overhead.
struct alignas(std::max_align_t) Receipt {
    Balance* payer;
    std::size_t bytes;
};

Balance* current = nullptr;

void forget_if_settled(Balance* balance) {
    if (balance->closed && balance->held == 0) delete balance;
}

void* allocate(std::size_t size) {
    const std::size_t bytes = sizeof(Receipt) + size;
    void* const block = std::malloc(bytes);
    if (block == nullptr) throw std::bad_alloc();
    if (current != nullptr) current->peak = std::max(current->peak, current->held += bytes);
    return new (block) Receipt{current, bytes} + 1;
}

void release(void* memory) {
    if (memory == nullptr) return;
    Receipt* const receipt = static_cast<Receipt*>(memory) - 1;
    if (receipt->payer != nullptr) {
        receipt->payer->held -= receipt->bytes;
        forget_if_settled(receipt->payer);
    }
    std::free(receipt);
}

}  // namespace

Account::Account() : balance_(new Balance) {}

Account::~Account() {
    balance_->closed = true;
    forget_if_settled(balance_);
}

std::size_t Account::peak() const {
    return balance_->peak;
}

Charging::Charging(Account* account)
    : previous_(std::exchange(current, account != nullptr ? account->balance_ : nullptr)) {}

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
