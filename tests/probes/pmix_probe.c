/* A bare PMIx client. Each argument names a step; every rank prints one line for each. */
#include <pmix.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)
#define SAY(format, ...) (printf("%u " format "\n", me.rank, __VA_ARGS__), fflush(stdout))
enum { OUR_EVENT = PMIX_EXTERNAL_ERR_BASE - 7, LARGE = 3 << 20 };

static pmix_proc_t me, world;
static uint32_t size;
static const bool yes = true;

static void check(pmix_status_t status, const char* call) {
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
    fprintf(stderr, "rank %u: %s: %s\n", me.rank, call, PMIx_Error_string(status));
    exit(2);
}

static pmix_info_t info(const char* key, const void* value, pmix_data_type_t type) {
    pmix_info_t made = {0};
    PMIx_Info_load(&made, key, value, type);
    return made;
}

static pmix_proc_t peer(uint32_t rank) {
    pmix_proc_t proc = me;
    proc.rank = rank % size;
    return proc;
}

static pmix_value_t* get(pmix_proc_t proc, const char* key) {
    pmix_value_t* value;
    check(PMIx_Get(&proc, key, NULL, 0, &value), key);
    return value;
}

static const char* optional_text(pmix_proc_t proc, const char* key) {
    pmix_value_t* value;
    pmix_info_t optional = info(PMIX_OPTIONAL, &yes, PMIX_BOOL);
    if (PMIx_Get(&proc, key, &optional, 1, &value) != PMIX_SUCCESS) return "-";
    return value->type == PMIX_STRING ? value->data.string : "set";
}

static void barrier(void) {
    CHECK(PMIx_Fence(&world, 1, NULL, 0));
}

static void facts(void) {
    SAY("size=%u universe=%u apps=%u app=%u nodes=%u peers=%s local=%u host=%s next=%s/%u", size,
        get(world, PMIX_UNIV_SIZE)->data.uint32, get(world, PMIX_JOB_NUM_APPS)->data.uint32,
        get(me, PMIX_APPNUM)->data.uint32, get(world, PMIX_NUM_NODES)->data.uint32,
        get(world, PMIX_LOCAL_PEERS)->data.string, get(me, PMIX_LOCAL_RANK)->data.uint16,
        get(me, PMIX_HOSTNAME)->data.string, get(peer(me.rank + 1), PMIX_HOSTNAME)->data.string,
        get(peer(me.rank + 1), PMIX_LOCAL_RANK)->data.uint16);
}

static void placement(void) {
    SAY("cpus=%s locality=%s oversubscribed=%s", optional_text(me, PMIX_CPUSET),
        optional_text(me, PMIX_LOCALITY_STRING), optional_text(world, PMIX_NODE_OVERSUBSCRIBED));
}

static void fabric(void) {
    SAY("key=%s variable=%s", optional_text(world, PMIX_CREDENTIAL),
        getenv("OMPI_MCA_orte_precondition_transports"));
}

static void topology(void) {
    SAY("%s", get(world, PMIX_HWLOC_XML_V2)->data.string);
}

static void meet(pmix_proc_t parent, const char* child_job) {
    pmix_proc_t both[2] = {parent};
    PMIX_LOAD_PROCID(&both[1], child_job, PMIX_RANK_WILDCARD);
    CHECK(PMIx_Connect(both, 2, NULL, 0));
    CHECK(PMIx_Disconnect(both, 2, NULL, 0));
}

static char* program;

static void spawn_step(char* step) {
    pmix_nspace_t child_job;
    pmix_app_t app = {.cmd = program, .argv = (char*[]){program, step, "spawned", NULL}, .maxprocs = 1};
    CHECK(PMIx_Spawn(NULL, 0, &app, 1, child_job));
    meet(me, child_job);
}

static void spawned(void) {
    meet(*get(world, PMIX_PARENT_ID)->data.proc, me.nspace);
}

static void spawn_fabric(void) {
    if (!me.rank) spawn_step("fabric");
}

static void fill(char* bytes, unsigned seed) {
    for (int i = 0; i < LARGE; i++) bytes[i] = (seed = seed * 1103515245 + 12345) >> 16;
}

/* Without collection, the neighbour's value comes by direct modex. */
static void exchange(const char* key, bool collect) {
    static char bytes[LARGE];
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {bytes, LARGE}};
    pmix_info_t how = info(PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
    fill(bytes, me.rank);
    CHECK(PMIx_Put(PMIX_GLOBAL, key, &value));
    CHECK(PMIx_Commit());
    CHECK(PMIx_Fence(&world, 1, &how, 1));
    pmix_byte_object_t got = get(peer(me.rank + 1), key)->data.bo;
    fill(bytes, peer(me.rank + 1).rank);
    SAY("%s %s", key, got.size == LARGE && !memcmp(got.bytes, bytes, LARGE) ? "intact" : "damaged");
    barrier();
}

/* The last rank has committed nothing. */
static void get_in_vain(void) {
    pmix_value_t* value;
    pmix_proc_t last = peer(size - 1);
    pmix_info_t limit = info(PMIX_TIMEOUT, &(int){1}, PMIX_INT);
    if (!me.rank) SAY("timeout %d", PMIx_Get(&last, "never", &limit, 1, &value) == PMIX_ERR_TIMEOUT);
    barrier();
}

static sem_t heard;

static void on_event(size_t id, pmix_status_t code, const pmix_proc_t* source, pmix_info_t details[],
                     size_t count, pmix_info_t results[], size_t result_count,
                     pmix_event_notification_cbfunc_fn_t done, void* context) {
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(details[i].key, "word"))
            SAY("heard %s from %u", details[i].value.data.string, source->rank);
        if (!strcmp(details[i].key, PMIX_EVENT_AFFECTED_PROC)) SAY("lost %u", details[i].value.data.proc->rank);
    }
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
    sem_post(&heard);
}

static void listen_for(pmix_status_t code) {
    sem_init(&heard, 0, 0);
    PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, NULL, NULL);
    barrier();
}

static void events(void) {
    pmix_info_t word = info("word", "hello", PMIX_STRING);
    listen_for(OUR_EVENT);
    if (!me.rank) CHECK(PMIx_Notify_event(OUR_EVENT, &me, PMIX_RANGE_NAMESPACE, &word, 1, NULL, NULL));
    sem_wait(&heard);
    barrier();
}

static void survive(void) {
    listen_for(PMIX_ERR_PROC_ABORTED);
    if (me.rank == size - 1) raise(SIGKILL);
    sem_wait(&heard);
    PMIx_Fence(&world, 1, NULL, 0);
    SAY("%s", "went on");
}

static pmix_value_t* query(const char* key) {
    pmix_info_t* answers;
    size_t count;
    pmix_query_t question = {.keys = (char*[]){(char*)key, NULL}};
    return PMIx_Query_info(&question, 1, &answers, &count) == PMIX_SUCCESS ? &answers->value : NULL;
}

static void queries(void) {
    SAY("namespaces=%s sets=%zu nonsense=%s",
        strcmp(query(PMIX_QUERY_NAMESPACES)->data.string, me.nspace) ? "?" : "ours",
        query(PMIX_QUERY_NUM_PSETS)->data.size, query("nonsense") ? "answered" : "refused");
}

/* Each line of input says how many jobs to spawn in turn. */
static void spawn_many(void) {
    for (int count; scanf("%d", &count) == 1;) {
        while (count--) spawn_step("barrier");
        SAY("knows %s", query(PMIX_QUERY_NAMESPACES)->data.string);
    }
}

static void on_group(pmix_status_t status, pmix_info_t results[], size_t count, void* id,
                     pmix_release_cbfunc_t release, void* context) {
    CHECK(status);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(results[i].key, PMIX_GROUP_CONTEXT_ID)) *(size_t*)id = results[i].value.data.size;
    if (release) release(context);
    sem_post(&heard);
}

/* The even ranks form one group, and the odd ones another. */
static void groups(void) {
    pmix_proc_t members[size];
    size_t count = 0, id = 0;
    const char* name = me.rank % 2 ? "odd" : "even";
    pmix_info_t with_id = info(PMIX_GROUP_ASSIGN_CONTEXT_ID, &yes, PMIX_BOOL);
    for (uint32_t rank = me.rank % 2; rank < size; rank += 2) members[count++] = peer(rank);
    sem_init(&heard, 0, 0);
    CHECK(PMIx_Group_construct_nb(name, members, count, &with_id, 1, on_group, &id));
    sem_wait(&heard);
    SAY("group %s %zu listed=%d", name, id, strstr(query(PMIX_QUERY_GROUP_NAMES)->data.string, name) != NULL);
    CHECK(PMIx_Group_destruct(name, NULL, 0));
    barrier();
}

static void logs(void) {
    pmix_info_t own = info(PMIX_LOG_STDERR, "a plain line", PMIX_STRING);
    pmix_info_t shared = info(PMIX_LOG_STDERR, "a help text\n", PMIX_STRING);
    pmix_info_t subject[] = {info(PMIX_LOG_KEY, "file", PMIX_STRING), info(PMIX_LOG_VAL, "topic", PMIX_STRING)};
    CHECK(PMIx_Log(&own, 1, NULL, 0));
    CHECK(PMIx_Log(&shared, 1, subject, 2));
    barrier();
}

static void names(void) {
    pmix_info_t entry = info("number", &(double){2.5}, PMIX_DOUBLE), wait = info(PMIX_WAIT, &yes, PMIX_BOOL);
    pmix_pdata_t found = {.key = "number"}, gone = {.key = "number"};
    if (!me.rank) CHECK(PMIx_Publish(&entry, 1));
    CHECK(PMIx_Lookup(&found, 1, &wait, 1));
    bool taken = PMIx_Publish(&entry, 1) != PMIX_SUCCESS;
    barrier();
    CHECK(PMIx_Unpublish(NULL, NULL, 0));
    barrier();
    SAY("number=%g taken=%d gone=%d", found.value.data.dval, taken,
        PMIx_Lookup(&gone, 1, NULL, 0) != PMIX_SUCCESS);
}

static void exchange_collected(void) {
    exchange("collected", true);
}

static void exchange_directly(void) {
    exchange("direct", false);
}

/* Holds the job, so that it can be measured, until rank 0's input has another line. */
static void stand_still(void) {
    barrier();
    if (!me.rank) SAY("%s", "standing");
    for (int byte = 0; !me.rank && byte != '\n' && byte != EOF;) byte = getchar();
    barrier();
}

static void give_up(void) {
    PMIx_Abort(7, "out of patience", NULL, 0);
}

static void chatter(void) {
    for (;; usleep(20000)) SAY("%s", "still here");
}

static void await_input(void) {
    (void)getchar();
}

static const struct step {
    const char* name;
    void (*take)(void);
} steps[] = {
    {"abort", give_up},
    {"barrier", barrier},
    {"chatter", chatter},
    {"collected", exchange_collected},
    {"direct", exchange_directly},
    {"events", events},
    {"fabric", fabric},
    {"facts", facts},
    {"groups", groups},
    {"input", await_input},
    {"log", logs},
    {"names", names},
    {"placement", placement},
    {"queries", queries},
    {"spawn-fabric", spawn_fabric},
    {"spawn-many", spawn_many},
    {"spawned", spawned},
    {"stand", stand_still},
    {"survive", survive},
    {"timeout", get_in_vain},
    {"topology", topology},
};

static void take_step(const char* name) {
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(name, steps[i].name)) continue;
        steps[i].take();
        return;
    }
    fprintf(stderr, "no such step: %s\n", name);
    exit(2);
}

int main(int argc, char** argv) {
    program = argv[0];
    CHECK(PMIx_Init(&me, NULL, 0));
    world = me;
    world.rank = PMIX_RANK_WILDCARD;
    size = get(world, PMIX_JOB_SIZE)->data.uint32;
    for (int i = 1; i < argc; i++) take_step(argv[i]);
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
