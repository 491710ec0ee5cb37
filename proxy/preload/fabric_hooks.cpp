// Polls of libfabric (OFI). They are calls through a table in the completion queue, so there is no symbol to
// intercept. We follow the objects from fabric to domain to queue, and give each a table with one hook.
#include <sys/types.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "proxy/preload/next_symbol.hpp"
#include "proxy/preload/waiter.hpp"

namespace iolaus::preload {
namespace {

/// In libfabric's ABI, every table of operations has its size in bytes, then functions.
struct FabricTable {
    std::size_t size;
    void*& function(std::size_t index) { return reinterpret_cast<void**>(this + 1)[index]; }
    /// In our copy of a table, the original function is stored just past the end.
    void*& displaced() { return function((size - sizeof(size)) / sizeof(void*)); }
};

/// The first members of a fabric, a domain and a completion queue.
struct FabricObject {
    std::size_t kind;
    void* context;
    void* common_operations;
    FabricTable* table;
};

// Indices in the tables.
constexpr std::size_t fabric_opens_domain = 0;
constexpr std::size_t domain_opens_queue = 1;
constexpr std::size_t queue_reads = 0;

/// The provider's table may be shared or read-only, so the object gets a copy, which is never freed.
template <typename Function>
void install(Function* hook, FabricObject& object, std::size_t index) {
    const std::size_t size = object.table->size;
    if (size < sizeof(FabricTable) + (index + 1) * sizeof(void*)) return;
    if (object.table->function(index) == reinterpret_cast<void*>(hook)) return;
    auto* copy = static_cast<FabricTable*>(std::malloc(size + sizeof(void*)));
    if (copy == nullptr) return;
    std::memcpy(copy, object.table, size);
    copy->displaced() = std::exchange(copy->function(index), reinterpret_cast<void*>(hook));
    object.table = copy;
}

template <typename Function>
Function* displaced_by(Function* /*hook*/, FabricObject* object) {
    return reinterpret_cast<Function*>(object->table->displaced());
}

ssize_t read_queue(FabricObject* queue, void* entries, std::size_t count) {
    const ssize_t found = displaced_by(read_queue, queue)(queue, entries, count);
    if (this_waiter.in_call()) this_waiter.network_polled(queue, found > 0);
    return found;
}

int open_queue(FabricObject* domain, void* attributes, FabricObject** queue, void* context) {
    const int error = displaced_by(open_queue, domain)(domain, attributes, queue, context);
    if (error == 0) install(read_queue, **queue, queue_reads);
    return error;
}

int open_domain(FabricObject* fabric, void* info, FabricObject** domain, void* context) {
    const int error = displaced_by(open_domain, fabric)(fabric, info, domain, context);
    if (error == 0) install(open_queue, **domain, domain_opens_queue);
    return error;
}

}  // namespace

IOLAUS_HOOK int fi_fabric(void* attributes, void** fabric, void* context) {
    static constinit NextSymbol<int(void*, void**, void*)> next("fi_fabric");
    const void* caller = __builtin_return_address(0);
    auto* const open = next.get(caller);
    if (open == nullptr) return -ENOSYS;
    // A provider that is layered on another opens a fabric of its own, which is not the MPI library's.
    static constinit thread_local bool opening = false;
    const bool nested = std::exchange(opening, true);
    const int error = open(attributes, fabric, context);
    opening = nested;
    if (error == 0 && this_waiter.in_call() && !nested &&
        !in_same_library(caller, reinterpret_cast<void*>(open))) {
        install(open_domain, *static_cast<FabricObject*>(*fabric), fabric_opens_domain);
    }
    return error;
}

}  // namespace iolaus::preload
