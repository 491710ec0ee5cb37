#include "pmi/pmix/info.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "base/wire.hpp"

namespace iolaus::pmix {

InfoList::~InfoList() {
    for (pmix_info_t& entry : entries_) PMIx_Value_destruct(&entry.value);
}

void InfoList::add(const char* key, const void* value, pmix_data_type_t type) {
    if (PMIx_Info_load(&entries_.emplace_back(), key, value, type) != PMIX_SUCCESS) entries_.pop_back();
}

void InfoList::add(const pmix_info_t& info) {
    if (PMIx_Info_xfer(&entries_.emplace_back(), &info) != PMIX_SUCCESS) entries_.pop_back();
}

void InfoList::add_flag(const char* key) {
    const bool set = true;
    add(key, &set, PMIX_BOOL);
}

void InfoList::add_uint16(const char* key, std::size_t number) {
    const auto value = static_cast<std::uint16_t>(number);
    add(key, &value, PMIX_UINT16);
}

void InfoList::add_uint32(const char* key, std::size_t number) {
    const auto value = static_cast<std::uint32_t>(number);
    add(key, &value, PMIX_UINT32);
}

void InfoList::add_bytes(const char* key, std::string bytes) {
    const pmix_byte_object_t object{.bytes = bytes.data(), .size = bytes.size()};
    add(key, &object, PMIX_BYTE_OBJECT);
}

void InfoList::add_list(const char* key, InfoList list) {
    const pmix_data_array_t array{.type = PMIX_INFO, .size = list.size(), .array = list.data()};
    add(key, &array, PMIX_DATA_ARRAY);
}

void InfoList::add_procs(const char* key, std::vector<pmix_proc_t> procs) {
    const pmix_data_array_t array{.type = PMIX_PROC, .size = procs.size(), .array = procs.data()};
    add(key, &array, PMIX_DATA_ARRAY);
}

bool InfoList::unpack(std::string_view bytes) {
    while (!bytes.empty()) {
        std::string entry;
        try {
            wire::take(bytes, entry);
        } catch (const Error&) {
            return false;
        }
        pmix_data_buffer_t buffer{.base_ptr = entry.data(),
                                  .pack_ptr = entry.data() + entry.size(),
                                  .unpack_ptr = entry.data(),
                                  .bytes_allocated = entry.size(),
                                  .bytes_used = entry.size()};
        std::int32_t count = 1;
        if (PMIx_Data_unpack(nullptr, &buffer, &entries_.emplace_back(), &count, PMIX_INFO) != PMIX_SUCCESS) {
            entries_.pop_back();
            return false;
        }
    }
    return true;
}

std::string pack(InfoView infos) {
    std::string bytes;
    for (pmix_info_t info : infos) {
        if (info.value.type == PMIX_POINTER) continue;
        pmix_data_buffer_t buffer{};
        const pmix_status_t status = PMIx_Data_pack(nullptr, &buffer, &info, 1, PMIX_INFO);
        const std::unique_ptr<char, void (*)(void*)> packed(buffer.base_ptr, std::free);
        if (status == PMIX_SUCCESS) wire::put(bytes, std::string(packed.get(), buffer.bytes_used));
    }
    return bytes;
}

const pmix_info_t* find(InfoView infos, std::string_view key) {
    const auto found =
        std::find_if(infos.begin(), infos.end(), [&](const pmix_info_t& info) { return has_key(info, key); });
    return found == infos.end() ? nullptr : &*found;
}

bool is_set(InfoView infos, std::string_view key) {
    const pmix_info_t* info = find(infos, key);
    return info != nullptr &&
           (info->value.type == PMIX_UNDEF || (info->value.type == PMIX_BOOL && info->value.data.flag));
}

std::optional<std::string> text_of(const pmix_info_t* info) {
    if (info == nullptr || info->value.type != PMIX_STRING || info->value.data.string == nullptr) return {};
    return info->value.data.string;
}

std::optional<std::uint32_t> number_of(const pmix_info_t* info) {
    if (info == nullptr) return std::nullopt;
    const auto& data = info->value.data;
    switch (info->value.type) {
    case PMIX_PERSIST:
    case PMIX_UINT8: return data.uint8;
    case PMIX_UINT16: return data.uint16;
    case PMIX_UINT:
    case PMIX_UINT32: return data.uint32;
    case PMIX_INT:
    case PMIX_INT32: return data.int32 < 0 ? std::nullopt : std::optional(data.uint32);
    case PMIX_SIZE: return static_cast<std::uint32_t>(std::min<std::size_t>(data.size, UINT32_MAX));
    default: return std::nullopt;
    }
}

std::optional<std::chrono::seconds> time_limit_of(InfoView directives) {
    const std::uint32_t seconds = number_of(find(directives, PMIX_TIMEOUT)).value_or(0);
    if (seconds == 0) return std::nullopt;
    return std::chrono::seconds(seconds);
}

InfoView list_of(const pmix_info_t& info) {
    const pmix_data_array_t* array = info.value.type == PMIX_DATA_ARRAY ? info.value.data.darray : nullptr;
    if (array == nullptr || array->type != PMIX_INFO) return {};
    return {static_cast<const pmix_info_t*>(array->array), array->size};
}

std::vector<std::string> strings_of(const char* const* array) {
    std::vector<std::string> strings;
    for (; array != nullptr && *array != nullptr; ++array) strings.emplace_back(*array);
    return strings;
}

pmix_proc_t make_proc(const std::string& name, pmix_rank_t rank) {
    pmix_proc_t proc{.rank = rank};
    name.copy(proc.nspace, PMIX_MAX_NSLEN);
    return proc;
}

void hand_over(pmix_status_t status, InfoList list, pmix_info_cbfunc_t callback, void* context) {
    auto* kept = new InfoList(std::move(list));
    const auto release = [](void* released) { delete static_cast<InfoList*>(released); };
    callback(status, kept->data(), kept->size(), context, release, kept);
}

}  // namespace iolaus::pmix
