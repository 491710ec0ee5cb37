#include "launcher/options/options.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/options/table.hpp"

namespace iolaus {
namespace {

using namespace std::chrono_literals;
using options::Option;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Options parsed(std::string_view line, const Environment& environment = {}) {
    const auto words = split_words(line);
    return parse_options({words.begin(), words.end()}, environment);
}

std::string complaint(std::string_view line, const Environment& environment = {}) {
    try {
        parsed(line, environment);
    } catch (const Error& error) {
        EXPECT_EQ(error.status(), exit_status::refused);
        return error.what();
    }
    return "(accepted)";
}

/// "2 a x : 1 b": each block's ranks and command.
std::string shape(const Options& options) {
    std::vector<std::string> blocks;
    for (const BlockOptions& block : options.blocks) {
        blocks.push_back(fmt::format("{} {}", block.app.ranks, join(block.app.arguments, " ")));
    }
    return join(blocks, " : ");
}

std::vector<const Option*> every_option() {
    std::vector<const Option*> all;
    for (const options::OptionGroup& group : options::option_groups()) {
        for (const Option& option : group.options) all.push_back(&option);
    }
    return all;
}

TEST(CommandLine, TakesAnyDashesAndLetterCase) {
    for (const char* line :
         {"-n 2 a", "--np 2 a", "---NP 2 a", "--np=2 a", "-n 02 a", "-n +2 a", "-c 2 -- a"}) {
        EXPECT_EQ(shape(parsed(line)), "2 a") << line;
    }
    EXPECT_EQ(shape(parsed("-n 010 a")), "10 a");
}

TEST(CommandLine, LeavesTheProgramItsArguments) {
    EXPECT_EQ(shape(parsed("-n 1 a -n 3 -h -- x:y : b -l")), "1 a -n 3 -h -- x:y : 0 b -l");
    EXPECT_EQ(shape(parsed("-- -odd : -n 2 b")), "0 -odd : 2 b");
}

TEST(CommandLine, AGlobalOptionCoversEveryBlock) {
    const Options options =
        parsed("-wdir here a : -gwdir there -genv A g -genv=B=1=2 -env A own -genvlist X,Y b");
    EXPECT_EQ(options.blocks[0].app.directory, "here");
    EXPECT_EQ(options.blocks[1].app.directory, "there");
    EXPECT_EQ(options.blocks[0].app.variables.get("A"), "g");
    EXPECT_EQ(options.blocks[0].app.variables.get("B"), "1=2");
    EXPECT_EQ(options.blocks[1].app.variables.get("A"), "own");
    EXPECT_EQ(options.global_variables.get("A"), "g");
    EXPECT_THAT(options.blocks[0].app.inheritance.names, ElementsAre("X", "Y"));
}

TEST(CommandLine, RepeatsMustAgree) {
    EXPECT_EQ(shape(parsed("-n 2 -np 2 -l -l a")), "2 a");
    EXPECT_EQ(parsed("-genv A 1 -genv A= a").global_variables.get("A"), "");
    EXPECT_EQ(parsed("--bind-to none a : --bind-to none b").placement.bind_to, "none");
    for (const char* line :
         {"-n 1 -n 2 a", "-l -prepend-pattern x a", "-f x -hosts y a", "-genvnone a : -genvall b",
          "-envnone -envlist A a", "-outfile o --output-dir d a"}) {
        EXPECT_THAT(complaint(line), HasSubstr("duplicate setting")) << line;
    }
}

TEST(CommandLine, SaysWhatIsWrong) {
    const std::pair<const char*, const char*> cases[] = {
        {"", "no program to run; try --help"},
        {"a : : b", "block 2 of 3 names no program; a lone ':' always starts a new block"},
        {"a : -ppn", "-ppn needs N after it"},
        {"-genv A", "-genv needs NAME VALUE after it"},
        {"-genv =1 a", "-genv: the name is empty"},
        {"-l=1 a", "-l takes no value"},
        {"-outfile= a", "-outfile: the value is empty"},
        {"-n two a", "-n: expected a whole number from 0 to 100000000, not 'two'"},
        {"--wait=nap a", "--wait: expected auto, spin, yield or sleep, not 'nap'"},
        {"-g all a", "-g: expected a whole number from 0 to 1024 or auto, not 'all'"},
        {"--stdin 2 -n 2 a", "stdin is for rank 2, but the last rank is 1"},
        {"--host-timeout 0 a", "--host-timeout: expected more than 0 seconds"},
        {"-n 100000000 a : -n 1 b", "the blocks have 100000001 ranks in all; the limit is 100000000"},
        {"-bind-too core a", "unknown option -bind-too; did you mean -bind-to?"},
        {"--hsots x a", "unknown option --hsots; did you mean -hosts?"},
        {"--oversub a", "unknown option --oversub; did you mean --oversubscribe?"},
        {"-z a", "unknown option -z; --help-all lists the options"},
        {"--frobnicate a", "unknown option --frobnicate; --help-all lists the options"},
        {"--dialect cray a", "--dialect: expected hydra, openmpi, intel or pals, not 'cray'"},
        {"-np4 a", "unknown option -np4; did you mean -np 4?"},
        {"-ckpoint-prefix d a", "-ckpoint-prefix: checkpointing is not supported"},
    };
    for (const auto& [line, text] : cases) EXPECT_EQ(complaint(line), text);
    EXPECT_THAT(complaint("\u2013n 2 a"), HasSubstr("not ASCII"));
    EXPECT_THAT(complaint("-gdb a"), HasSubstr("not supported"));
    EXPECT_THAT(complaint("-outfile o.%q a"), HasSubstr("unknown code"));
}

TEST(CommandLine, EveryNumberIsChecked) {
    using options::ValueKind;
    for (const Option* option : every_option()) {
        const ValueKind kind = option->value.kind;
        if (kind != ValueKind::integer && kind != ValueKind::seconds && kind != ValueKind::ranks) continue;
        if (option->names.empty()) continue;
        for (const char* bad :
             {"", "x", "2x", "0x10", "-21", "nan", "inf", "true", "1e99", "4294967297", "{}", "[1]"}) {
            const std::string line = fmt::format("{}={} a", option->name(), bad);
            EXPECT_THAT(complaint(line), HasSubstr("expected")) << line;
        }
    }
}

TEST(CommandLine, TakesTheEmptyAndPaddedValuesThatHydraDoes) {
    const Options options = parse_options({"-n", " 2 ", "-wdir", "", "-genvlist", "", "-map-by", "", "-hosts",
                                           "", "-bootstrap-exec-args", "", "a"},
                                          {});
    EXPECT_EQ(shape(options), "2 a");
    EXPECT_TRUE(options.global_inheritance.only_named);
    EXPECT_THAT(options.warnings, ElementsAre(HasSubstr("host list is empty")));
}

TEST(CommandLine, TimesMayHaveFractions) {
    EXPECT_EQ(parsed("--timeout 0.25 a").time_limit, 250ms);
    EXPECT_EQ(parsed("--timeout 0.00000001 a").time_limit, 1us);
    EXPECT_EQ(parsed("--timeout 0 a").time_limit, std::nullopt);
    EXPECT_EQ(parsed("--kill-after 0 a").settings.kill_after, 0s);
}

TEST(CommandLine, SetsTheFieldsOfHydrasOptions) {
    const Options options = parsed(
        "-rankmap 0,1 -order-nodes DOWN -skip-launch-node -usize SYSTEM -rmk pbs -bootstrap rsh -dac -g 2 "
        "-bootstrap-exec /x -enable-x -iface ib0 -localhost me -disable-hostname-propagation -hybrid-hosts "
        "-pmi-port -nameserver h:1 -profile -demux poll -topolib hwloc -membind bind:0 -gpu-subdevs-per-proc "
        "AUTO "
        "-memory-alloc-kinds system -debug a");
    const HostRequest& hosts = options.hosts;
    EXPECT_EQ(std::tie(hosts.rank_map, hosts.resource_manager, hosts.launcher),
              std::tuple("0,1", "pbs", "rsh"));
    EXPECT_EQ(hosts.order, HostOrder::descending);
    EXPECT_EQ(hosts.universe, UniverseKind::system);
    EXPECT_TRUE(hosts.skip_launch_host && hosts.hybrid_hosts);
    const StarterSettings& starter = options.settings.starter;
    EXPECT_EQ(std::tie(starter.program, starter.interface, starter.launch_host_address, starter.forward_x11),
              std::tuple("/x", "ib0", "me", true));
    const LaunchSettings& settings = options.settings;
    EXPECT_TRUE(settings.pmi_port && settings.count_pmi_calls && settings.verbose);
    EXPECT_FALSE(settings.auto_cleanup || settings.propagate_host_names);
    EXPECT_EQ(settings.memory_alloc_kinds, "system");
    EXPECT_EQ(options.name_server, "h:1");
    EXPECT_EQ(options.placement.membind, "bind:0");
    EXPECT_EQ(options.placement.gpus_per_rank, 2);
    EXPECT_EQ(options.placement.gpu_subdevices_per_rank, std::nullopt);
}

TEST(CommandLine, ASingletonNeedsNoProgram) {
    const Options options = parsed("-pmi_args 4000 default_interface default_key 77");
    EXPECT_EQ(options.singleton_port, 4000);
    EXPECT_EQ(shape(options), "1 ");
}

TEST(CommandLine, OneHostListCoversTheJobAndSeveralTheirBlocks) {
    const Options one = parsed("a : -host x -H y b", {{"HYDRA_HOST_FILE", "f"}});
    EXPECT_EQ(std::tie(one.hosts.list, one.hosts.file, one.blocks[1].hosts), std::tuple("x,y", "", ""));
    const Options two = parsed("-host x a : -host y b");
    EXPECT_EQ(std::tie(two.hosts.list, two.blocks[0].hosts, two.blocks[1].hosts), std::tuple("", "x", "y"));
    const Options beside_file = parsed("-f f -host x a : b");
    EXPECT_EQ(std::tie(beside_file.hosts.file, beside_file.blocks[0].hosts), std::tuple("f", "x"));
    EXPECT_EQ(parsed("-machine x,y a").hosts.list, "x,y");
    EXPECT_EQ(parsed("-machine ./x a").hosts.file, "./x");
    EXPECT_EQ(parsed("--default-hostfile d a").hosts.file, "d");
    EXPECT_EQ(parsed("--default-hostfile d -H x a").hosts.file, "");
}

TEST(Variables, GiveDefaultsThatOptionsBeat) {
    const Environment site = {
        {"IOLAUS_OVERSUBSCRIBE", "Refuse"}, {"IOLAUS_TIMEOUT", "9"}, {"IOLAUS_REPORT", "yes"},
        {"IOLAUS_STACKS", "off"},           {"IOLAUS_FANOUT", ""},   {"IOLAUS_OUTPUT_DIR", "d"},
        {"HYDRA_HOST_FILE", "f"},           {"HYDRA_ENV", "none"}};
    const Options defaults = parsed("a", site);
    EXPECT_EQ(defaults.placement.oversubscribe, Oversubscribe::refuse);
    EXPECT_EQ(defaults.time_limit, 9s);
    EXPECT_TRUE(defaults.report && defaults.settings.sample_usage && !defaults.stacks);
    EXPECT_EQ(defaults.settings.fanout, 32);
    EXPECT_TRUE(defaults.blocks[0].app.inheritance.only_named);

    const Options chosen = parsed("--oversubscribe --timeout 0 -hosts x -genvall -outfile o a", site);
    EXPECT_EQ(chosen.placement.oversubscribe, Oversubscribe::allow);
    EXPECT_EQ(chosen.time_limit, std::nullopt);
    EXPECT_EQ(std::tie(chosen.hosts.file, chosen.settings.output.directory), std::tuple("", ""));
    EXPECT_FALSE(chosen.blocks[0].app.inheritance.only_named);
}

TEST(Variables, AreCheckedOnlyWhereTheyCount) {
    const Environment wrong = {{"IOLAUS_WAIT", "nap"}};
    EXPECT_EQ(complaint("a", wrong), "IOLAUS_WAIT: expected auto, spin, yield or sleep, not 'nap'");
    EXPECT_EQ(parsed("--wait sleep a", wrong).settings.wait, WaitMode::sleep);
    EXPECT_TRUE(parsed("--help", wrong).answer);
    EXPECT_THAT(complaint("a", {{"HYDRA_DEBUG", "-x"}}), HasSubstr("expected 1 or 0"));
    EXPECT_THAT(complaint("a", {{"MPIEXEC_PORT_RANGE", "9:1"}}), HasSubstr("LOW:HIGH"));
}

TEST(Variables, HydrasKeepTheirOrderOfStrength) {
    const Options options = parsed("a", {{"MPIEXEC_PORT_RANGE", "1:2"},
                                         {"MPICH_PORT_RANGE", "5000:5100"},
                                         {"HYDRA_BOOTSTRAP", "slurm"},
                                         {"HYDRA_LAUNCHER", "ssh"},
                                         {"HYDRA_BINDING", "core"},
                                         {"IOLAUS_BIND_TO", "auto"},
                                         {"MPIEXEC_TIMEOUT", "-1"},
                                         {"IOLAUS_TIMEOUT", "9"},
                                         {"HYDRA_LAUNCHER_EXTRA_ARGS", "-p  22"},
                                         {"HYDRA_LAUNCHER_AUTOFORK", "0"},
                                         {"HYDRA_HOSTNAME_PROPAGATION", "no"},
                                         {"HYDRA_TOPO_DEBUG", "1"},
                                         {"HYDRA_PROXY_RETRY_COUNT", "3"},
                                         {"HYDRA_MAPPING", "numa:2"}});
    const StarterSettings& starter = options.settings.starter;
    EXPECT_EQ(std::tie(starter.lowest_port, starter.highest_port, starter.connect_attempts),
              std::tuple(5000, 5100, 3));
    EXPECT_THAT(starter.extra_arguments, ElementsAre("-p", "22"));
    EXPECT_EQ(options.hosts.launcher, "ssh");
    EXPECT_EQ(std::tie(options.placement.bind_to, options.placement.map_by), std::tuple("core", "numa:2"));
    EXPECT_EQ(options.time_limit, std::nullopt);
    EXPECT_TRUE(options.placement.print_masks);
    EXPECT_FALSE(options.hosts.fork_locally || options.settings.propagate_host_names);
}

class OptionFiles : public testing::Test {
protected:
    std::string file(const std::string& text, const std::string& name = "c") {
        std::string path = directory_.path() + "/" + name;
        std::ofstream(path) << text;
        return path;
    }
    Options configured(const std::string& text, const std::string& rest = "") {
        return parsed("-configfile " + file(text) + " " + rest);
    }

    ScratchDirectory directory_{random_token(8)};
};

TEST_F(OptionFiles, ALineWithAProgramEndsABlock) {
    EXPECT_EQ(shape(configured("# two\n\n-n 1 a 'x y'\n  -n 2 b : c\n")), "1 a 'x y' : 2 b : 0 c");
    EXPECT_EQ(shape(configured("-n 1 a # why\n-n 2 \\ # more\n b x#y")), "1 a : 2 b x#y");
    EXPECT_EQ(shape(configured("-n 1 a :\n: -n 2 b\n")), "1 a : 2 b");
    EXPECT_EQ(shape(configured("\xef\xbb\xbf-n 1 a\r\n-n 2 b\r-n 3 c")), "1 a : 2 b : 3 c");
}

TEST_F(OptionFiles, OptionsMayHaveLinesOfTheirOwn) {
    EXPECT_EQ(shape(configured("-l\n-n 1\na\n-n 2\nb\n-ppn 3\n")), "1 a : 2 b");
    const Options options = configured("-l\n-ppn 3\n-wdir d\n", "-n 2 a");
    EXPECT_EQ(shape(options), "2 a");
    EXPECT_EQ(options.hosts.ranks_per_host, 3);
    EXPECT_EQ(options.blocks[0].app.directory, "d");
}

TEST_F(OptionFiles, RankBetweenTheCommandLineAndVariables) {
    const std::string path = file("-genv A file -genv B file -ppn 1 -f file -bind-to core");
    const Options options =
        parsed("-genv A line -ppn 2 -hosts x a", {{"HYDRA_CONFIG_FILE", path}, {"HYDRA_BINDING", "socket"}});
    EXPECT_EQ(options.global_variables.get("A"), "line");
    EXPECT_EQ(options.global_variables.get("B"), "file");
    EXPECT_EQ(options.hosts.ranks_per_host, 2);
    EXPECT_EQ(options.hosts.file, "");
    EXPECT_EQ(options.placement.bind_to, "core");
    EXPECT_EQ(parsed("-H x a", {{"HYDRA_CONFIG_FILE", path}}).hosts.file, "");
}

TEST_F(OptionFiles, OnlyTheFirstThatExistsIsRead) {
    file("-n 3", ".mpiexec.hydra.conf");
    Environment environment = {{"HOME", directory_.path()}, {"HYDRA_CONFIG_FILE", file("-n 2", "named")}};
    EXPECT_EQ(shape(parsed("-configfile " + file("-n 1") + " a", environment)), "1 a");
    EXPECT_EQ(shape(parsed("a", environment)), "2 a");
    EXPECT_EQ(shape(parsed("-noconf a", environment)), "0 a");
    environment.set("HYDRA_CONFIG_FILE", "/nowhere");
    EXPECT_EQ(shape(parsed("a", environment)), "3 a");
    EXPECT_THAT(parsed("a", environment).warnings, ElementsAre(HasSubstr("/nowhere")));
}

TEST_F(OptionFiles, ErrorsNameTheLine) {
    const auto about = [&](const std::string& text) { return complaint("-n 1 -configfile " + file(text)); };
    EXPECT_THAT(about("a\r\n\r\n-n x b"), HasSubstr("/c:3: -n: expected"));
    EXPECT_THAT(about("-n 2 a"), HasSubstr("/c:1: duplicate setting"));
    EXPECT_THAT(about("a\n-configfile other"), HasSubstr("/c:2: -configfile cannot be used"));
    EXPECT_THAT(about("a\n-n 2"), HasSubstr("block 2 of 2 names no program"));
    EXPECT_THAT(about("# nothing\n"), HasSubstr("/c is empty"));
    EXPECT_EQ(shape(configured("", "-n 2 a")), "2 a");
    EXPECT_THAT(about(std::string("a\0b\0", 4)), HasSubstr("UTF-8"));
    EXPECT_THAT(complaint("-configfile /nowhere"), HasSubstr("/nowhere: No such file"));
}

TEST_F(OptionFiles, AppFilesAndBlockFilesHoldBlocks) {
    const Options options = parsed("-x A=1 --app " + file("-np 1 -H x a // one\n-np 2 -H y b\n"));
    EXPECT_EQ(shape(options), "1 a : 2 b");
    EXPECT_EQ(options.blocks[1].hosts, "y");
    EXPECT_EQ(options.blocks[1].app.variables.get("A"), "1");
    EXPECT_THAT(complaint("--app " + file("a") + " b"), HasSubstr("must name none"));
    EXPECT_EQ(shape(parsed("-file " + file("-n 2 a") + " : -n 1 b")), "2 a : 1 b");
}

TEST(OpenMpi, CapitalNDependsOnItsCompany) {
    const Options beside = parsed("-N 2 -n 8 a");
    EXPECT_EQ(std::tuple(shape(beside), beside.hosts.ranks_per_host, beside.bare_capital_n),
              std::tuple("8 a", 2, 0));
    const Options alone = parsed("-N 2 a");
    EXPECT_EQ(std::tuple(shape(alone), alone.hosts.ranks_per_host, alone.bare_capital_n),
              std::tuple("2 a", std::nullopt, 2));
    EXPECT_THAT(complaint("-N 2 -n 8 -ppn 3 a"), HasSubstr("ranks per host"));
}

TEST(OpenMpi, OnlyHydraInsistsOnABindingInSmallLetters) {
    EXPECT_THAT(complaint("-bind-to Core a"), HasSubstr("expected 'core'"));
    EXPECT_EQ(parsed("--dialect intel -bind-to Core a").placement.bind_to, "core");
}

TEST(OpenMpi, PlacementIsPutInHydrasTerms) {
    const std::pair<const char*, const char*> cases[] = {
        {"--bind-to Core", "core|"},
        {"--map-by socket", "|socket"},
        {"--map-by NUMA:2 --bind-to CORE:3", "core:3|numa:2"},
        {"--map-by slot:PE=4", "core:4|"},
        {"--map-by core:pe=2 --bind-to core", "core:2|"},
        {"--map-by socket:PE=2,OVERSUBSCRIBE --use-hwthread-cpus", "hwthread:2|socket"},
        {"--map-by node:PE=2 --bind-to none", "none|"},
        {"--map-by ppr:2:socket", "socket|socket"},
        {"--map-by ppr:2:numa:PE=3", "core:3|numa"},
        {"--npersocket 2 --bind-to-core", "core|socket"},
        {"--bind-to core:overload-allowed", "core|"},
        {"--bind-to cpu-list:ordered --cpu-list 0,2", "core|"},
        {"-bind-to user:0+2,1 -map-by pci:0000:3b:00.0", "user:0+2,1|pci:0000:3b:00.0"},
        {"-cpu-bind list:0-5,7:9", "user:0-5+7,9|"},
        {"-cpu-bind 4", "hwthread:4|"},
    };
    for (const auto& [line, expected] : cases) {
        const PlacementRequest placement = parsed(line + std::string(" a")).placement;
        EXPECT_EQ(placement.bind_to + "|" + placement.map_by, expected) << line;
    }
    for (const char* line :
         {"--map-by ppr:2 a", "--map-by ppr:0:node a", "--map-by ppr:1:rack a", "--map-by slot:PE=x a",
          "--map-by node:FAST a", "--bind-to core:x a", "--rank-by size a", "--map-by rankfile a"}) {
        EXPECT_THAT(complaint(line), testing::StartsWith("--")) << line;
    }
}

TEST(OpenMpi, MappingReachesHostsAndLimits) {
    EXPECT_EQ(parsed("--map-by ppr:3:node a").hosts.ranks_per_host, 3);
    EXPECT_TRUE(parsed("--map-by node a").hosts.round_robin);
    EXPECT_EQ(parsed("--map-by slot:PE=4 a").placement.cpus_per_rank, 4);
    EXPECT_EQ(parsed("--map-by :OVERSUBSCRIBE a").placement.oversubscribe, Oversubscribe::allow);
    EXPECT_EQ(parsed("--map-by PE-LIST=0,2-3:ordered a").placement.cpu_set, "0,2-3");
    EXPECT_EQ(parsed("--map-by rankfile:FILE=Ranks a").hosts.rank_file, "Ranks");
    EXPECT_EQ(parsed("--rank-by node a").hosts.numbering, RankNumbering::by_host);
    EXPECT_EQ(parsed("--rank-by socket:span a").placement.rank_by, "socket");
}

TEST(OpenMpi, ExportsVariables) {
    const Options options = parsed("-genvnone -x A -x P* -x MISSING --mca plm_rsh_agent rsh a : -x B=2 b",
                                   {{"A", "1"}, {"P1", "p"}, {"Q", "q"}});
    const Environment& first = options.blocks[0].app.variables;
    const Environment& second = options.blocks[1].app.variables;
    EXPECT_TRUE(first.has("A") && first.has("P1") && !first.has("Q") && !first.has("B"));
    EXPECT_TRUE(second.has("A") && second.has("B"));
    EXPECT_EQ(options.settings.starter.program, "rsh");
    EXPECT_THAT(options.warnings, ElementsAre(HasSubstr("MISSING")));
}

TEST(Table, EveryNameFindsItsOwnOption) {
    for (const Option* option : every_option()) {
        for (const std::string_view name : split_words(option->names)) {
            EXPECT_EQ(options::find_option(name), option) << name;
            if (option->traits.answers) continue;
            EXPECT_THAT(*parsed(fmt::format("{} -h", name)).answer, HasSubstr(std::string(option->help)));
        }
    }
}

TEST(Table, HelpFitsAScreen) {
    const std::string common = *parsed("-n 2 --help -nonsense").answer;
    const std::string all = *parsed("--help-all").answer;
    EXPECT_LE(split(trim(common), '\n').size(), 23);
    for (const std::string_view line : split(common + all, '\n')) EXPECT_LE(line.size(), 80) << line;
}

TEST(Table, TheManualPageNamesEveryOptionAndVariable) {
    std::string page = read_file(IOLAUS_TEST_DATA "/../../man/mpiexec.iolaus.1").value();
    std::erase(page, '\\');
    std::replace(page.begin(), page.end(), '=', ' ');
    const auto words = split_words(page);
    const std::set<std::string_view> mentioned(words.begin(), words.end());
    std::vector<std::string_view> missing;
    for (const Option* option : every_option()) {
        for (const std::string_view list : {option->names, option->traits.variables}) {
            for (const std::string_view name : split_words(list)) {
                if (!mentioned.contains(name)) missing.push_back(name);
            }
        }
    }
    EXPECT_THAT(missing, IsEmpty());
}

}  // namespace
}  // namespace iolaus
