#include "pmi/request_reader.hpp"

#include <utility>

namespace iolaus::pmi {
namespace {

constexpr std::string_view request_too_long = "request too long";

/// A later program may speak PMI-1 again. Anything else is a bad length, which no newline would ever end.
bool begins_a_line(char first) {
    return first == 'c' || first == 'm' || first == '\n';
}

}  // namespace

std::optional<PmiRequest> RequestReader::take(std::string_view& input) {
    while (!input.empty()) {
        if (auto request = step(input)) return request;
    }
    return std::nullopt;
}

std::optional<PmiRequest> RequestReader::step(std::string_view& input) {
    switch (state_) {
    case State::between_requests:
        state_ = pmi2_expected_ && !spawn_ && !begins_a_line(input.front()) ? State::pmi2_header : State::line;
        return std::nullopt;
    case State::line:
    case State::rest_of_long_line: return read_line(input);
    case State::pmi2_header: return read_pmi2_header(input);
    case State::pmi2_body: return read_pmi2_body(input);
    }
    return std::nullopt;
}

std::optional<PmiRequest> RequestReader::read_line(std::string_view& input) {
    const std::string_view piece = input.substr(0, input.find('\n'));
    const bool complete = piece.size() < input.size();
    input.remove_prefix(piece.size() + (complete ? 1 : 0));
    const bool already_refused = state_ == State::rest_of_long_line;
    if (complete) state_ = State::between_requests;
    if (already_refused) return std::nullopt;

    held_ += piece.substr(0, longest_request + 1 - held_.size());
    const bool too_long = held_.size() > longest_request;
    if (!complete && !too_long) return std::nullopt;
    if (!complete) state_ = State::rest_of_long_line;

    const std::string line = std::exchange(held_, {});
    if (spawn_ && line.starts_with("cmd=")) spawn_.reset();  // the client has abandoned its spawn request
    if (spawn_ || trim(line) == "mcmd=spawn") return add_to_spawn(line);
    if (too_long) return PmiRequest{parse_pmi1(line.substr(0, line.find(' '))), request_too_long};
    if (trim(line).empty()) return std::nullopt;
    return PmiRequest{parse_pmi1(line)};
}

std::optional<PmiRequest> RequestReader::read_pmi2_header(std::string_view& input) {
    if (!fill(input, pmi2_header_length)) return std::nullopt;
    body_length_ = parse_number<std::size_t>(trim(std::exchange(held_, {}))).value_or(0);
    state_ = body_length_ > 0 ? State::pmi2_body : State::between_requests;
    if (body_length_ > 0) return std::nullopt;
    return PmiRequest{{.dialect = Dialect::pmi2}, "bad length"};
}

std::optional<PmiRequest> RequestReader::read_pmi2_body(std::string_view& input) {
    if (!fill(input, body_length_)) return std::nullopt;
    state_ = State::between_requests;
    return PmiRequest{parse_pmi2(std::exchange(held_, {}))};
}

bool RequestReader::fill(std::string_view& input, std::size_t length) {
    const std::string_view piece = input.substr(0, length - held_.size());
    held_ += piece;
    input.remove_prefix(piece.size());
    return held_.size() == length;
}

std::optional<PmiRequest> RequestReader::add_to_spawn(std::string_view line) {
    if (!spawn_) spawn_ = PartialSpawn{.request = {{.command = "spawn"}}};
    if (trim(line) == "endcmd") {
        if (++spawn_->blocks_seen < spawn_->blocks_due) return std::nullopt;
        return std::exchange(spawn_, std::nullopt)->request;
    }
    Field field = parse_field(line);
    if (field.name == "totspawns")
        spawn_->blocks_due = parse_number<std::size_t>(trim(field.value)).value_or(0);
    spawn_->bytes += line.size();
    if (spawn_->bytes > longest_request) {
        spawn_->request.defect = request_too_long;
    } else if (!line.empty()) {
        spawn_->request.fields.push_back(std::move(field));
    }
    return std::nullopt;
}

}  // namespace iolaus::pmi
