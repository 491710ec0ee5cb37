// The heap of each simulated process. Every allocation is charged to the account that is current.
#pragma once

#include <cstddef>

namespace iolaus::simulation {

struct HeapUsage;

class Account {
public:
    Account();
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    std::size_t held() const;
    std::size_t peak() const;

private:
    friend class Charging;
    HeapUsage* usage_;
};

/// Makes an account current for a scope. Null charges nobody, for the simulation's own needs.
class Charging {
public:
    explicit Charging(Account* account);
    Charging(const Charging&) = delete;
    Charging& operator=(const Charging&) = delete;
    ~Charging();

private:
    HeapUsage* previous_;
};

}  // namespace iolaus::simulation
