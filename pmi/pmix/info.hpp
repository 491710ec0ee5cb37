// libpmix's lists of keys and values, with an owner.
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iolaus::pmix {

using InfoView = std::span<const pmix_info_t>;

/// Everything that is added is copied.
class InfoList {
public:
    InfoList() = default;
    InfoList(InfoList&&) noexcept = default;
    InfoList& operator=(InfoList&&) = delete;
    ~InfoList();

    void add(const char* key, const void* value, pmix_data_type_t type);
    void add(const pmix_info_t& info);
    void add_text(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
    void add_flag(const char* key);
    void add_uint16(const char* key, std::size_t number);
    void add_uint32(const char* key, std::size_t number);
    void add_rank(const char* key, pmix_rank_t rank) { add(key, &rank, PMIX_PROC_RANK); }
    void add_bytes(const char* key, std::string bytes);
    void add_list(const char* key, InfoList list);
    void add_procs(const char* key, std::vector<pmix_proc_t> procs);
    /// Adds the entries of what pack() made, or of several such joined together. Returns false if it is
    /// malformed.
    bool unpack(std::string_view bytes);

    pmix_info_t* data() { return entries_.empty() ? nullptr : entries_.data(); }
    std::size_t size() const { return entries_.size(); }
    InfoView view() const { return entries_; }

private:
    std::vector<pmix_info_t> entries_;
};

/// For the server of another host. Entries that cannot travel, such as pointers, are left out.
std::string pack(InfoView infos);

inline bool has_key(const pmix_info_t& info, std::string_view key) {
    return key == info.key;
}
const pmix_info_t* find(InfoView infos, std::string_view key);
bool is_set(InfoView infos, std::string_view key);
std::optional<std::string> text_of(const pmix_info_t* info);
/// Any kind of integer that is not negative.
std::optional<std::uint32_t> number_of(const pmix_info_t* info);
/// PMIX_TIMEOUT, in which 0 means that there is none.
std::optional<std::chrono::seconds> time_limit_of(InfoView directives);
/// The result is empty if the value is not a list.
InfoView list_of(const pmix_info_t& info);
/// The strings of a null-terminated array, which may itself be null.
std::vector<std::string> strings_of(const char* const* array);

pmix_proc_t make_proc(const std::string& name, pmix_rank_t rank);

/// Answers an upcall with a list, which lives until the library releases it.
void hand_over(pmix_status_t status, InfoList list, pmix_info_cbfunc_t callback, void* context);

}  // namespace iolaus::pmix
