// Completion scripts for bash and zsh: a fixed frame around facts from the option table.
#include <fmt/core.h>

#include "base/text.hpp"
#include "launcher/options/help.hpp"

namespace iolaus::options {
namespace {

// Both shells walk the words before the cursor to learn whether an option, a value, the program or one of
// its arguments comes next. The scripts keep to what the two have in common.
constexpr std::string_view shared_frame = R"sh(
# Sets option (whose value comes next), values (how to complete it) and program (the index of its word).
_iolaus_walk() {
    local word index=0 wanted=0 next_is_program=''
    option='' values='' program=''
    for word in "$@"; do
        index=$((index + 1))
        if [ "$wanted" -gt 0 ]; then
            case $wanted$word in 2*=*) wanted=0 ;; *) wanted=$((wanted - 1)) ;; esac
        elif [ "$word" = : ]; then
            program='' next_is_program=''
        elif [ -n "$program" ]; then
            :
        elif [ -n "$next_is_program" ] || [ "${word#-}" = "$word" ]; then
            program=$index
        elif [ "$word" = -- ]; then
            next_is_program=yes
        else
            option=$word
            _iolaus_option "${word%%=*}"
            [ "$word" = "${word%%=*}" ] || wanted=0
        fi
    done
    [ "$wanted" -gt 0 ] || option=''
}
)sh";

constexpr std::string_view bash_frame = R"sh(
_iolaus_mpiexec() {
    local option values program wanted before current
    local -a words
    # Bash's own words are also cut at = and :.
    before=${COMP_LINE:0:COMP_POINT}
    current=${before##*[[:space:]]}
    read -ra words <<<"${before%"$current"}"
    _iolaus_walk "${words[@]:1}"
    if [[ -z $option$program && $current == -*=* ]]; then
        option=${current%%=*} current=${current#*=}
        _iolaus_option "$option"
    fi
    COMPREPLY=()
    if [[ -n $program || (-n $option && $values == FILE) ]]; then
        compopt -o default 2>/dev/null
    elif [[ -n $option && $values == DIR ]]; then
        compopt -o dirnames 2>/dev/null
    elif [[ -n $option ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$values" -- "$current")
    elif [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${_iolaus_names[*]}" -- "$current")
    else
        compopt -o filenames -o plusdirs 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return 0
}
complete -F _iolaus_mpiexec mpiexec.iolaus mpiexec mpirun mpiexec.hydra
)sh";

constexpr std::string_view zsh_frame = R"sh(
local option values program wanted
_iolaus_walk "${(@)words[2,CURRENT-1]}"
if [[ -z $option$program && $PREFIX == -*=* ]]; then
    option=${PREFIX%%=*}
    _iolaus_option $option
    compset -P 1 '*='
fi
if [[ -n $program ]]; then
    shift $program words
    (( CURRENT -= program ))
    _normal
elif [[ -n $option ]]; then
    case $values in
    FILE) _files ;;
    DIR) _files -/ ;;
    *) compadd -- ${=values} ;;
    esac
elif [[ $PREFIX == -* ]]; then
    _describe -t options option _iolaus_names
else
    _command_names -e
fi
)sh";

std::string option_case(const Option& option) {
    const ValueRule& rule = option.value;
    if (option.names.empty() || rule.kind == ValueKind::none) return {};
    std::vector<std::string> patterns;
    for (const std::string_view name : split_words(option.names)) {
        patterns.emplace_back(name.substr(name.find_first_not_of('-')));
    }
    const bool is_path = rule.kind == ValueKind::file || rule.kind == ValueKind::directory;
    return fmt::format("    {}) wanted={} values='{}' ;;\n", join(patterns, "|"), rule.arity(),
                       is_path ? rule.placeholder : rule.words);
}

std::string option_facts(bool with_help) {
    std::string names;
    std::string cases;
    for (const OptionGroup& group : option_groups()) {
        for (const Option& option : group.options) {
            for (const std::string_view name : split_words(option.names)) {
                const std::string entry =
                    with_help ? fmt::format("{}:{}", name, option.help) : std::string(name);
                names += fmt::format("    {}\n", shell_quote(entry));
            }
            cases += option_case(option);
        }
    }
    return fmt::format(
        "# Written by mpiexec --completions.\n"
        "_iolaus_names=(\n{})\n\n"
        "_iolaus_option() {{\n"
        "    local name=${{1#-}}\n"
        "    case ${{name#-}} in\n{}"
        "    *) wanted=0 values='' ;;\n"
        "    esac\n"
        "}}\n{}",
        names, cases, shared_frame);
}

}  // namespace

std::string bash_completions() {
    return fmt::format("# shellcheck shell=bash\n{}{}", option_facts(false), bash_frame);
}

std::string zsh_completions() {
    return fmt::format("#compdef mpiexec.iolaus mpiexec mpirun mpiexec.hydra\nlocal -a _iolaus_names\n{}{}",
                       option_facts(true), zsh_frame);
}

}  // namespace iolaus::options
