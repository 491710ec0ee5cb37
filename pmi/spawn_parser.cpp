#include "pmi/spawn_parser.hpp"

namespace iolaus::pmi {
namespace {

/// The names of a numbered list's fields.
struct PairListWords {
    std::string count;
    std::string key;
    std::string value;
};

struct SpawnWords {
    std::string opener;  ///< the first field of each command
    std::string program;
    std::string ranks;
    std::string argument_count;
    std::string argument;
    std::size_t first_argument = 0;
    PairListWords info;
    PairListWords initial_keys;
};

SpawnWords spawn_words(Dialect dialect) {
    if (dialect == Dialect::pmi1) {
        return {.opener = "mcmd",
                .program = "execname",
                .ranks = "nprocs",
                .argument_count = "argcnt",
                .argument = "arg",
                .first_argument = 1,
                .info = {"info_num", "info_key_", "info_val_"},
                .initial_keys = {"preput_num", "preput_key_", "preput_val_"}};
    }
    return {.opener = "subcmd",
            .program = "subcmd",
            .ranks = "maxprocs",
            .argument_count = "argc",
            .argument = "argv",
            .first_argument = 0,
            .info = {"infokeycount", "infokey", "infoval"},
            .initial_keys = {"preputcount", "ppkey", "ppval"}};
}

/// The fields of one command, in which no name repeats. Asking for a missing one makes the command invalid.
class SpawnSection {
public:
    void add(const Field& field) { fields_[field.name] = field.value; }
    bool is_valid() const { return valid_; }

    std::string text(const std::string& name) {
        const auto found = fields_.find(name);
        valid_ = valid_ && found != fields_.end();
        return valid_ ? found->second : "";
    }

    /// Clients leave out the count of an empty list.
    std::uint32_t count(const std::string& name) {
        if (!fields_.contains(name)) return 0;
        const auto number = parse_number<std::uint32_t>(trim(text(name)));
        valid_ = valid_ && number;
        return number.value_or(0);
    }

    KeyValues pairs(const PairListWords& words) {
        KeyValues found;
        for (std::size_t index = 0, end = count(words.count); index < end && valid_; ++index) {
            found[text(words.key + std::to_string(index))] = text(words.value + std::to_string(index));
        }
        return found;
    }

    SpawnRequest::App command(const SpawnWords& words) {
        SpawnRequest::App found{
            .arguments = {text(words.program)}, .ranks = count(words.ranks), .info = pairs(words.info)};
        for (std::size_t index = 0, end = count(words.argument_count); index < end && valid_; ++index) {
            found.arguments.push_back(text(words.argument + std::to_string(words.first_argument + index)));
        }
        valid_ = valid_ && found.ranks > 0 && !found.arguments.front().empty();
        return found;
    }

private:
    KeyValues fields_;
    bool valid_ = true;
};

}  // namespace

std::optional<SpawnRequest> parse_spawn(const Message& request) {
    const SpawnWords words = spawn_words(request.dialect);
    std::vector<SpawnSection> sections(1);  // the first holds what comes before any command
    for (const Field& field : request.fields) {
        if (field.name == words.opener) sections.emplace_back();
        sections.back().add(field);
    }
    SpawnRequest spawn;
    for (SpawnSection& section : sections) {
        spawn.initial_keys.merge(section.pairs(words.initial_keys));
        if (&section != &sections.front()) spawn.commands.push_back(section.command(words));
        if (!section.is_valid()) return std::nullopt;
    }
    if (spawn.commands.empty()) return std::nullopt;
    return spawn;
}

}  // namespace iolaus::pmi
