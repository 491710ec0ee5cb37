#include "launcher/hosts/planner.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "launcher/hosts/launch_host.hpp"
#include "launcher/hosts/object_count.hpp"
#include "launcher/hosts/working_directory.hpp"

namespace iolaus {
namespace {

using Texts = std::vector<std::string>;

BlockOptions block(std::uint32_t ranks, std::string hosts = "", std::string soft = "") {
    return {.app = {.arguments = {"prog"}, .ranks = ranks}, .hosts = std::move(hosts), .soft = std::move(soft)};
}

Options job(HostRequest hosts, std::uint32_t ranks = 0) {
    return {.blocks = {block(ranks)}, .hosts = std::move(hosts)};
}

SpawnRequest spawn(std::uint32_t ranks, KeyValues info = {}) {
    return {.commands = {{.arguments = {"child"}, .ranks = ranks, .info = std::move(info)}}};
}

std::string hosts_by_rank(const Planner& planner, const JobPlan& plan) {
    Texts names;
    for (RankId rank = 0; rank < plan.size(); ++rank)
        names.push_back(planner.hosts().at(plan.layout.host_of(rank)).name);
    return join(names, " ");
}

/// Each rank's host, or the error.
std::string order(const Options& options, const Environment& environment = {}) try {
    Planner planner(options, environment);
    return hosts_by_rank(planner, planner.plan_first_job());
} catch (const Error& error) {
    return error.what();
}

std::string spawned_order(Planner& planner, const SpawnRequest& request) try {
    return hosts_by_rank(planner, planner.plan_spawned_job(request));
} catch (const Error& error) {
    return error.what();
}

/// The hosts with ids; a star marks those that are forked.
std::string hosts_by_id(const Options& options, const Environment& environment = {}) {
    Planner planner(options, environment);
    planner.plan_first_job();
    Texts names;
    for (const Host& host : planner.hosts()) {
        names.push_back((host.name == this_host_name() ? "HERE" : host.name) + (host.is_local ? "*" : ""));
    }
    return join(names, " ");
}

Texts warnings(const Options& options, const Environment& environment = {}) {
    Planner planner(options, environment);
    planner.plan_first_job();
    return planner.take_warnings();
}

class Planning : public testing::Test {
protected:
    std::string file_with(std::string_view text) {
        std::string path = directory_.path() + "/fileXXXXXX";
        const Fd file(mkstemp(path.data()));
        EXPECT_EQ(write_all(file.get(), text), 0);
        return path;
    }

    ScratchDirectory directory_{random_token(8)};
};

TEST_F(Planning, LocalJobHasOneSlot) {
    EXPECT_EQ(order(job({})), this_host_name());
    EXPECT_EQ(order(job({.file = "HYDRA_USE_LOCALHOST"})), this_host_name());
    EXPECT_EQ(Planner(job({.ranks_per_host = 3}), {}).plan_first_job().size(), 3);
    EXPECT_EQ(hosts_by_id(job({}, 4)), "HERE*");
}

TEST_F(Planning, FollowsHydrasOrder) {
    EXPECT_EQ(order(job({.list = "a:2,b:3"}, 12)), "a a b b b a a b b b a a");
    EXPECT_EQ(order(job({.list = "a,a,b", .ranks_per_host = 1})), "a b");
    EXPECT_EQ(order(job({.list = "a,b,a"}, 5)), "a b a a b");
    EXPECT_EQ(order(job({.list = "a,b:3,c,d:2", .order = HostOrder::descending})), "b b b d d a c");
    EXPECT_EQ(order({.blocks = {block(1), block(4)}, .hosts = {.list = "a:2,b:2"}}), "a a b b a");
    EXPECT_EQ(order(job({.list = "a,b,c", .rank_map = "0,2,2"}, 5)), "a c c a c");
    EXPECT_EQ(order(job({.list = "a,b,c", .rank_map = "1,2"})),
              "-rankmap places 2 of 3 ranks; lengthen it, or start it with host 0 to repeat it");
}

TEST_F(Planning, IdsFollowFirstUse) {
    EXPECT_EQ(hosts_by_id(job({.list = "b,a,B,c"}, 3)), "HERE* b a");
    EXPECT_EQ(hosts_by_id(job({.list = "a,b,c", .rank_map = "2,0"}, 2)), "HERE* c a");
}

TEST_F(Planning, AliasesOfTheLaunchHostAreHostZero) {
    const std::string list = "a,localhost,127.0.0.1,127.0.0.2," + this_host_name();
    EXPECT_EQ(hosts_by_id(job({.list = list})), "localhost* a 127.0.0.2");
    EXPECT_EQ(hosts_by_id(job({.list = list, .launcher = "fork"})),
              "localhost* a* 127.0.0.1* 127.0.0.2* HERE*");
    EXPECT_EQ(hosts_by_id(job({.list = "localhost", .fork_locally = false})), "HERE* localhost");
    EXPECT_EQ(order(job({.list = list, .skip_launch_host = true})), "a 127.0.0.2");
    EXPECT_EQ(order(job({.skip_launch_host = true})),
              "-skip-launch-node leaves no host; list another with -hosts or -f");

    Options options = job({.list = "a,front"});
    options.settings.starter.launch_host_address = "front";
    EXPECT_EQ(hosts_by_id(options), "front* a");
    EXPECT_EQ(hosts_by_id(job({}), {{"SLURM_NODELIST", "n[1-2]"}, {"SLURMD_NODENAME", "n2"}}), "n2* n1");
}

TEST(LaunchHost, KnowsItsShortAndLongNames) {
    planning::LaunchHost full("n1.a.org", {});
    EXPECT_TRUE(full.is_called("N1") && full.is_called("n1.a.org.") && full.is_called("::1"));
    EXPECT_FALSE(full.is_called("n1.b.org") || full.is_called("n10") || full.is_called("192.0.2.1"));

    planning::LaunchHost brief("n1", {});
    brief.note_names(planning::parse_host_list("n1.a.org,n2.a.org", "-hosts"));
    EXPECT_TRUE(brief.is_called("n1.a.org"));
    brief.note_names(planning::parse_host_list("n1.b.org", "-hosts"));
    EXPECT_FALSE(brief.is_called("n1.a.org") || brief.is_called("n1.b.org"));
}

TEST_F(Planning, EntriesOfOneHostShareTheirSettings) {
    Planner planner(job({.file = file_with("a\nb\na user=ann binding=core\n")}), {});
    planner.plan_first_job();
    EXPECT_EQ(planner.hosts().at(1).user + " " + planner.hosts().at(1).binding, "ann core");

    const std::string path = file_with("a user=ann\nb\na user=bob\n");
    EXPECT_EQ(order(job({.file = path})), path + ":3: a has user=bob here but user=ann earlier; keep one");
    EXPECT_EQ(warnings(job({.list = "ann@localhost"})),
              Texts{"localhost is this host, so its ranks run as you, not as ann; HYDRA_LAUNCHER_AUTOFORK=0 "
                    "logs in instead"});
}

TEST_F(Planning, UnreadableHostFiles) {
    EXPECT_EQ(order(job({.file = "/no/hosts"})),
              "cannot read the host file /no/hosts: No such file or directory");
    const std::string path = file_with("");
    ASSERT_EQ(truncate(path.c_str(), 1 << 30), 0);
    EXPECT_EQ(order(job({.file = path})), "the host file " + path + " is larger than the limit of 64 MiB");
}

TEST_F(Planning, BlocksHaveTheirOwnHosts) {
    EXPECT_EQ(order({.blocks = {block(2, "b"), block(0, "a:2,c")}}), "b b a a c");
    EXPECT_EQ(order({.blocks = {block(1, "a,b"), block(2, "a,b")}}), "a b a");
    EXPECT_EQ(order({.blocks = {block(0, "b"), block(3)}, .hosts = {.file = file_with("a:2\nb:3")}}),
              "b b b a a a");
}

TEST_F(Planning, FollowsOpenMpisRequests) {
    EXPECT_EQ(order(job({.list = "a:3,b,a", .round_robin = true}, 7)), "a b a a a a b");
    EXPECT_EQ(order(job({.list = "a:3,b:3", .numbering = RankNumbering::by_host}, 5)), "a b a b a");
    EXPECT_EQ(order(job({.list = "a:3,b:3", .round_robin = true, .numbering = RankNumbering::by_slot}, 3)),
              "a a b");

    const std::string path = file_with("a slots=2 max_slots=3\nb slots=1 max_slots=4\n");
    EXPECT_EQ(order(job({.file = path}, 7)), "a a b a b b b");
    EXPECT_EQ(order(job({.file = path}, 8)), "max_slots leaves room for 7 of 8 ranks; raise it or add hosts");
    EXPECT_EQ(order(job({.file = path, .list = "a"})), "a a");
    EXPECT_EQ(order(job({.file = path, .list = "a:1"})), "a");
}

TEST_F(Planning, CountsObjectsForPpr) {
    setenv("HWLOC_SYNTHETIC", "pack:2 core:3 pu:2", 1);
    Options options = job({.list = "a,b,a", .ppr_object = "socket"});
    options.placement.ranks_per_object = 2;
    EXPECT_EQ(order(options), "a a a a b b b b");
    options.hosts = {.ppr_object = "hwthread"};
    EXPECT_EQ(Planner(options, {}).plan_first_job().size(), 24);
    options.hosts.ppr_is_implied = true;
    EXPECT_EQ(order(options, {{"LSB_MCPU_HOSTS", "a 2"}}), "a a");
    options.hosts.ppr_object = "l3cache";
    EXPECT_EQ(order(options), "ppr finds no l3cache on this host; use another object, or -ppn");
    unsetenv("HWLOC_SYNTHETIC");
}

TEST_F(Planning, RankFileGivesHostsAndCores) {
    const std::string path = file_with("rank 0=b slot=0\nrank 1=a slot=1:0-1\nrank 2=b slot=2\n");
    EXPECT_EQ(order(job({.rank_file = path})), "b a b");
    EXPECT_EQ(order(job({.rank_file = path}, 4)), path + " has no line for rank 3; add one");
    EXPECT_EQ(Planner(job({.rank_file = path}, 2), {}).plan_first_job().placement.rank_slots,
              (std::map<RankId, std::string>{{0, "0"}, {1, "1:0-1"}}));
    EXPECT_EQ(order(job({.rank_map = "0", .rank_file = path})),
              "-rankmap, a rank file and -host in a block each place the ranks; keep one");
}

TEST_F(Planning, SoftCountsTakeWhatIsFree) {
    EXPECT_EQ(order({.blocks = {block(1), block(8, "", "2:8:2")}, .hosts = {.list = "a:3,b:3"}}), "a a a b b");
    EXPECT_EQ(Planner({.blocks = {block(0, "", "1:99999")}}, {}).plan_first_job().size(),
              planning::usable_cpu_count());
}

TEST_F(Planning, BareCapitalNWarnsOnlyWithSeveralHosts) {
    Options options = job({.list = "a:2,b:2"}, 2);
    options.bare_capital_n = 2;
    EXPECT_EQ(warnings(options), Texts{"-N 2 starts 2 ranks in all, as in Hydra; write -n 2 for that, or -ppn "
                                       "2 for 2 on each of the 2 hosts, as --dialect openmpi would"});
    options.hosts.list = "a:4";
    EXPECT_EQ(warnings(options), Texts{});
}

TEST_F(Planning, LayoutStaysSmall) {
    const auto blocks_of = [](const Options& options) {
        return Planner(options, {}).plan_first_job().layout.cycle().size();
    };
    EXPECT_EQ(blocks_of(job({}, 100'000'000)), 1);
    EXPECT_EQ(blocks_of(job({.list = "a:2,b:3"}, 1'000'000)), 2);
    EXPECT_EQ(blocks_of(job({.list = "n[1-1000]:1000", .round_robin = true})), 1);
    EXPECT_EQ(order(job({.list = "n[1-1000]:1000000"})),
              "1000000000 ranks are more than the limit of 100000000");

    Planner planner(job({.list = "n[1-1000000]:4"}), {});
    const JobPlan plan = planner.plan_first_job();
    EXPECT_EQ(plan.layout.cycle().size(), 1);
    EXPECT_EQ(planner.hosts().at(plan.layout.host_of(3'999'999)).name, "n1000000");
}

TEST_F(Planning, DirectoriesAreAbsoluteAndSpeltAsPwd) {
    const std::string real = planning::current_directory({});
    const std::string link = directory_.path() + "/link";
    ASSERT_EQ(symlink(real.c_str(), link.c_str()), 0);
    const auto directory = [](const std::string& typed, const std::string& pwd, bool hybrid = false) {
        Options options = job({.hybrid_hosts = hybrid});
        options.blocks[0].app.directory = typed;
        return Planner(options, {{"PWD", pwd}}).plan_first_job().apps[0].directory;
    };
    EXPECT_EQ(directory("", link), link);
    EXPECT_EQ(directory("./sub", link), link + "/sub");
    EXPECT_EQ(directory("", directory_.path()), real);
    EXPECT_EQ(directory("/usr", link), "/usr");
    EXPECT_EQ(directory("", link, true), "");

    Options options = job({});
    options.settings.output.directory = "logs";
    EXPECT_EQ(Planner(options, {{"PWD", link}}).settings().output.directory, link + "/logs");
}

TEST_F(Planning, JobsHaveNamesAndAUniverse) {
    const auto plan = [](HostRequest hosts) { return Planner(job(std::move(hosts)), {}).plan_first_job(); };
    EXPECT_NE(plan({}).name, plan({}).name);
    EXPECT_EQ(plan({}).universe_size, std::nullopt);
    EXPECT_EQ(plan({.list = "a:4,b", .ranks_per_host = 1, .universe = UniverseKind::system}).universe_size, 5);
    EXPECT_EQ(plan({.universe = UniverseKind::fixed, .universe_size = 9}).universe_size, 9);
}

TEST_F(Planning, SingletonIsOneRankHere) {
    Options options = job({.list = "a:2"});
    options.singleton_port = 4000;
    Planner planner(options, {});
    const JobPlan plan = planner.plan_first_job();
    EXPECT_EQ(hosts_by_rank(planner, plan), this_host_name());
    EXPECT_EQ(plan.singleton_port, 4000);
    EXPECT_EQ(spawned_order(planner, spawn(2)), "a a");
}

TEST_F(Planning, ChoosesTheStarter) {
    const Environment slurm = {{"SLURM_NODELIST", "a"}, {"SLURM_TASKS_PER_NODE", "1"}};
    const auto starter = [](const Options& options, const Environment& from) {
        return Planner(options, from).settings().starter;
    };
    EXPECT_EQ(starter(job({}), {}).kind, StarterKind::ssh);
    EXPECT_EQ(starter(job({}), {}).proxy_program, installed_program("iolaus-proxy"));
    EXPECT_EQ(starter(job({.hybrid_hosts = true}), {}).proxy_program, "iolaus-proxy");
    EXPECT_EQ(starter(job({.list = "a"}), slurm).kind, StarterKind::slurm);
    EXPECT_EQ(starter(job({.resource_manager = "user"}), slurm).kind, StarterKind::ssh);
    EXPECT_EQ(starter(job({.launcher = "qrsh"}), slurm).kind, StarterKind::sge);
    EXPECT_EQ(starter(job({}), {{"PBS_NODEFILE", file_with("a")}}).kind, StarterKind::pbs);

    Options options = job({});
    options.settings.starter = {.program = "/usr/bin/ssh", .extra_arguments = {"--external-launcher", "-q"}};
    EXPECT_EQ(starter(options, slurm).kind, StarterKind::ssh);
    EXPECT_EQ(starter(options, slurm).extra_arguments, Texts{"-q"});

    EXPECT_EQ(order(job({.launcher = "persist"})),
              "Hydra's persist launcher is not supported; use -launcher ssh");
    EXPECT_EQ(order(job({.launcher = "x"})),
              "unknown launcher 'x'; use ssh, rsh, fork, slurm, pbs, lsf, sge or manual");
    EXPECT_EQ(order(job({.resource_manager = "x"})),
              "unknown resource manager 'x'; use slurm, pbs, lsf, sge, cobalt, ll or user");
}

TEST_F(Planning, SlurmJob) {
    Environment slurm = {{"SLURM_JOB_NODELIST", "n[1-3]"},
                         {"SLURM_JOB_NUM_NODES", "3"},
                         {"SLURM_TASKS_PER_NODE", "2(x3)"},
                         {"SLURM_NTASKS", "5"},
                         {"SLURM_CPUS_PER_TASK", "4"}};
    EXPECT_EQ(order(job({}), slurm), "n1 n1 n2 n2 n3");
    EXPECT_EQ(order(job({.ranks_per_host = 2}), slurm), "n1 n1 n2 n2 n3 n3");
    EXPECT_EQ(order(job({.list = "n2,n1"}), slurm), "n2 n1");
    EXPECT_EQ(Planner(job({}, 5), slurm).plan_first_job().placement.scheduler_cpus_per_rank, 4);
    EXPECT_EQ(Planner(job({}, 6), slurm).plan_first_job().placement.scheduler_cpus_per_rank, std::nullopt);

    slurm.unset("SLURM_TASKS_PER_NODE");
    slurm.unset("SLURM_NTASKS");
    EXPECT_EQ(warnings(job({}), slurm), Texts{"SLURM_TASKS_PER_NODE is not set, so each host gets 1 slot"});
    slurm.set("SLURM_JOB_CPUS_PER_NODE", "8,4(x2)");
    EXPECT_EQ(order(job({}), slurm), "n1 n1 n2 n3");
}

TEST_F(Planning, SlurmStep) {
    Environment slurm = {{"SLURM_NODELIST", "n[1-3]"},
                         {"SLURM_STEP_NODELIST", "n[2-3]"},
                         {"SLURM_NNODES", "2"},
                         {"SLURM_TASKS_PER_NODE", "2,1"},
                         {"SLURM_JOB_CPUS_PER_NODE", "2(x3)"}};
    EXPECT_EQ(order(job({}), slurm), "n2 n2 n3");
    slurm.set("SLURM_TASKS_PER_NODE", "1(x3)");  // an interactive step keeps the job's counts
    EXPECT_EQ(order(job({}), slurm), "n1 n2 n3");
    slurm.set("SLURM_STEP_NODELIST", "old[1-3]");
    EXPECT_EQ(order(job({}), slurm), "n1 n2 n3");
    slurm.set("SLURM_EXTERNAL_LAUNCHER", "1");
    EXPECT_EQ(order(job({}), slurm), "n1 n1 n2 n2 n3 n3");
}

TEST_F(Planning, SlurmHeterogeneousJob) {
    const Environment slurm = {{"SLURM_HET_SIZE", "2"},
                               {"SLURM_JOB_NODELIST", "a[1-2]"},
                               {"SLURM_TASKS_PER_NODE", "2(x2)"},
                               {"SLURM_NTASKS", "3"},
                               {"SLURM_JOB_NODELIST_HET_GROUP_1", "b"},
                               {"SLURM_TASKS_PER_NODE_HET_GROUP_1", "2"}};
    EXPECT_EQ(order(job({}), slurm), "a1 a1 a2 b b");
    EXPECT_EQ(Planner(job({}), slurm).settings().starter.slurm_components,
              (std::map<std::string, std::uint32_t>{{"b", 1}}));
}

TEST_F(Planning, OtherSchedulers) {
    for (const char* name : {"PBS_NODEFILE", "COBALT_NODEFILE", "LOADL_HOSTFILE", "LSB_DJOB_HOSTFILE"}) {
        EXPECT_EQ(order(job({}), {{name, file_with("a\na\nb\na\n")}}), "a a b a") << name;
    }
    EXPECT_EQ(order(job({}), {{"LSB_MCPU_HOSTS", "a 2 b 1 "}}), "a a b");
    EXPECT_EQ(order(job({}), {{"LSB_HOSTS", "a a b"}}), "a a b");
    EXPECT_EQ(order(job({}), {{"PE_HOSTFILE", file_with("a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\n")}}),
              "a a b");
    EXPECT_EQ(order(job({.resource_manager = "lsf"}), {{"SLURM_NODELIST", "a"}, {"LSB_MCPU_HOSTS", "b 1"}}),
              "b");
}

TEST_F(Planning, UnreadableAllocationIsAnError) {
    const std::string slurm = "cannot use the Slurm allocation (-rmk user ignores it): ";
    EXPECT_EQ(order(job({}), {{"SLURM_NODELIST", "n[1-3]"}, {"SLURM_TASKS_PER_NODE", "2,1"}}),
              slurm + "SLURM_NODELIST has 3 hosts but SLURM_TASKS_PER_NODE has 2 counts");
    EXPECT_EQ(order(job({}), {{"SLURM_NODELIST", "n[1-3]"}, {"SLURM_NNODES", "2"}}),
              slurm + "SLURM_NODELIST has 3 hosts but SLURM_NNODES is 2");
    EXPECT_EQ(order(job({}), {{"SLURM_NODELIST", "n[1-"}}),
              slurm + "SLURM_NODELIST='n[1-': ']' is missing; write a range as in n[01-16]");
    EXPECT_EQ(order(job({}), {{"SLURM_NODELIST", "a"}, {"SLURM_HET_SIZE", "2"}}),
              slurm + "SLURM_JOB_NODELIST_HET_GROUP_1 is not set");
    EXPECT_EQ(order(job({.resource_manager = "slurm"})), slurm + "SLURM_JOB_NODELIST is not set");
    EXPECT_EQ(order(job({}), {{"LSB_MCPU_HOSTS", "a 2 b"}}),
              "cannot use the LSF allocation (-rmk user ignores it): LSB_MCPU_HOSTS: the number of slots is "
              "missing after 'b'");

    const Environment pbs = {{"PBS_NODEFILE", "/no/nodes"}};
    EXPECT_EQ(order(job({}), pbs),
              "cannot use the PBS allocation (-rmk user ignores it): cannot read the PBS_NODEFILE /no/nodes: "
              "No such file or directory");
    EXPECT_EQ(order(job({.list = "a"}), pbs), "a");
    EXPECT_EQ(warnings(job({}), {{"PBS_JOBID", "1.head"}}),
              Texts{"PBS_JOBID is set but the job's hosts are not, so every rank runs on this host; -rmk user "
                    "accepts that"});
}

TEST_F(Planning, KnowsWhenPbsSetTheThreads) {
    Environment pbs = {{"PBS_NODEFILE", file_with("a")}, {"NCPUS", "8"}, {"OMP_NUM_THREADS", "8"}};
    Options options = job({});
    EXPECT_TRUE(Planner(options, pbs).plan_first_job().placement.scheduler_set_threads);
    options.blocks[0].app.variables.set("OMP_NUM_THREADS", "8");
    EXPECT_FALSE(Planner(options, pbs).plan_first_job().placement.scheduler_set_threads);
    pbs.set("OMP_NUM_THREADS", "2");
    EXPECT_FALSE(Planner(job({}), pbs).plan_first_job().placement.scheduler_set_threads);
}

TEST_F(Planning, SpawnsTakeFreeSlotsFirst) {
    Planner planner(job({.list = "a:2,b:3"}, 3), {});
    planner.plan_first_job();
    const JobPlan child = planner.plan_spawned_job(spawn(5));
    EXPECT_EQ(hosts_by_rank(planner, child), "b b a a b");
    EXPECT_EQ(child.id, 1);
    EXPECT_EQ(spawned_order(planner, spawn(3)), "b b a");
    planner.release(child);
    EXPECT_EQ(spawned_order(planner, spawn(5)), "a b b b a");
}

TEST_F(Planning, ASoftSpawnIsCutOnlyToStatedSlots) {
    const auto granted = [](const HostRequest& hosts, KeyValues info = {},
                            const Environment& environment = {}) {
        Planner planner(job(hosts, 1), environment);
        planner.plan_first_job();
        info["soft"] = "1:5000";
        return planner.plan_spawned_job(spawn(5000, info)).size();
    };
    EXPECT_EQ(granted({}), 5000);
    EXPECT_EQ(granted({.list = "a,b,c"}), 5000);
    EXPECT_EQ(granted({.file = file_with("a\nb\nc\n")}), 5000);
    EXPECT_EQ(granted({.list = "a:4"}, {{"host", "b"}}), 5000);

    EXPECT_EQ(granted({.list = "a:4"}), 3);
    EXPECT_EQ(granted({.file = file_with("a:1\nb:1\nc:1\n")}), 2);
    EXPECT_EQ(granted({.list = "a,b", .ranks_per_host = 3}), 5);
    EXPECT_EQ(granted({}, {{"host", "b:2"}}), 2);
    EXPECT_EQ(granted({}, {}, {{"SLURM_NODELIST", "n[1-3]"}, {"SLURM_TASKS_PER_NODE", "1(x3)"}}), 2);
}

TEST_F(Planning, OnlyOpenMpiTakesTheSlotsForItsUniverse) {
    const JobPlan plan = Planner(job({.list = "a:2,b:4"}, 1), {}).plan_first_job();
    EXPECT_EQ(plan.open_mpi_universe_size(), 6);
    EXPECT_FALSE(plan.universe_size);
    EXPECT_EQ(Planner(job({.list = "a:2"}, 5), {}).plan_first_job().open_mpi_universe_size(), 5);
    EXPECT_EQ(Planner(job({}, 1), {}).plan_first_job().open_mpi_universe_size(), planning::usable_cpu_count());
}

TEST_F(Planning, TheJobsOfOneLaunchShareAFabricKey) {
    Planner planner(job({}, 1), {});
    const std::string key = planner.plan_first_job().fabric_key;
    EXPECT_EQ(key.size(), 33);
    EXPECT_EQ(planner.plan_spawned_job(spawn(1)).fabric_key, key);
    EXPECT_NE(Planner(job({}, 1), {}).plan_first_job().fabric_key, key);
}

TEST_F(Planning, SpawnsTakeOpenMpisPlacementKeys) {
    const auto placed = [](std::uint32_t ranks, const KeyValues& info) {
        Planner planner(job({.list = "a:8,b:8"}, 4), {});
        planner.plan_first_job();
        return spawned_order(planner, spawn(ranks, info));
    };
    EXPECT_EQ(placed(4, {}), "a a a a");
    EXPECT_EQ(placed(4, {{"map_by", "node"}}), "a b a b");
    EXPECT_EQ(placed(4, {{"map_by", "node"}, {"rank_by", "slot"}}), "a a b b");
    EXPECT_EQ(placed(4, {{"map_by", "PPR:2:NODE"}}), "a a b b");
    EXPECT_EQ(placed(1, {{"map_by", "ppr:2"}}),
              "the info key map_by: expected ppr:N:OBJECT, such as ppr:2:socket");

    Options options = job({}, 1);
    options.placement.bind_to = "socket";
    Planner planner(options, {});
    planner.plan_first_job();
    EXPECT_EQ(planner.plan_spawned_job(spawn(1)).placement.bind_to, "socket");
    EXPECT_EQ(planner.plan_spawned_job(spawn(1, {{"bind_to", "none"}})).placement.bind_to, "none");
}

TEST_F(Planning, SpawnsFollowTheirInfoKeys) {
    Options options = job({.list = "a:4"}, 1);
    options.blocks[0].app.directory = directory_.path();
    options.blocks[0].app.variables = {{"GLOBAL", "1"}, {"LOCAL", "1"}};
    options.global_variables = {{"GLOBAL", "1"}};
    Planner planner(options, {});
    const JobPlan first = planner.plan_first_job();

    const JobPlan child =
        planner.plan_spawned_job(spawn(9, {{"soft", "1:9"}, {"wdir", "sub"}, {"path", "/p"}, {"arch", "x"}}));
    const AppPlan& app = child.apps.at(0);
    EXPECT_EQ(app.ranks, 3);
    EXPECT_EQ((Texts{app.directory, app.search_path, app.architecture}),
              (Texts{directory_.path() + "/sub", "/p", "x"}));
    EXPECT_TRUE(app.variables.has("GLOBAL") && !app.variables.has("LOCAL") && child.parent &&
                child.name != first.name);

    const std::string file = file_with("d max_slots=2\n").substr(directory_.path().size() + 1);
    EXPECT_EQ(spawned_order(planner, spawn(3, {{"hostfile", file}})),
              "max_slots leaves room for 2 of 3 ranks; raise it or add hosts");
    EXPECT_EQ(planner.hosts().size(), 2);
    EXPECT_EQ(spawned_order(planner, spawn(3, {{"hosts", "c,b"}})), "c b c");
    EXPECT_EQ(spawned_order(planner, spawn(2, {{"hostfile", file}})), "d d");
    EXPECT_EQ(planner.hosts().at(4).name, "d");
    EXPECT_EQ(spawned_order(planner, spawn(1, {{"hostfile", "/"}})), "the host file / is not a regular file");
    EXPECT_EQ(spawned_order(planner, spawn(0)), "a spawn needs at least 1 rank of child");
}

}  // namespace
}  // namespace iolaus
