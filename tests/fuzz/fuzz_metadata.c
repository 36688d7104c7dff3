/* What the NameNode stores. The first byte picks an entry, a cluster record, or the journal. */
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/tracker.h"
#include "nodes/namenode/journal.h"
#include "nodes/namenode/names/entry.h"
#include "tests/fuzz/support.h"
#include "tests/support/forgery.h"

enum { ENTRY = 'e', JOURNAL = 'j', BATCHES_MAX = 8, BATCH_BYTES_MAX = 256, NODE_ID = 1 };

/* A node with no folders, and a volume that has a replica on it. */
static const char NODE[] = "\x98\xa1n\xa3h:1\xa1r\xa1h\xc0\xc2\x01\xc0";
static const char VOLUME[] = "\x92\x05\x91\x93\x01\x07\xc2";

static void seed(char kind, bytes rest)
{
    buffer input = {0};
    buffer_append(&input, bytes_at(&kind, 1));
    buffer_append(&input, rest);
    fuzz_seed(buffer_bytes(&input));
    buffer_free(&input);
}

void fuzz_make_seeds(void)
{
    forger made = {0};
    for (unsigned i = 0; i < 16; i++) {
        forge_record(&made, &entry_schema);
        seed(ENTRY, buffer_bytes(&made.header));
        forge_noise(&made);
        seed(JOURNAL, bytes_slice(buffer_bytes(&made.header), 0, MIN(made.header.size, 24)));
    }
    forger_free(&made);
    seed('C', bytes_of("\x93\x01\xb0sixteen byte key\xc0"));
    seed('E', bytes_of("\x92\x01\x02"));
    seed('N', bytes_of(NODE));
    seed('V', bytes_of(VOLUME));
}

static void check_entry(bytes input)
{
    arena memory;
    arena_init(&memory, 1024);
    entry decoded;
    if (wire_decode(input, &entry_schema, &memory, &decoded, NULL) == SHOAL_OK)
        require_round_trip(&entry_schema, &decoded);
    arena_free(&memory);
}

/* ---- The cluster's records ------------------------------------------------------------------- */

/* Loads a record, and gives what would be stored for it; nothing if it is refused. */
static buffer reload(uint8_t letter, bytes value)
{
    static const cluster_settings settings = {.replicas = 3, .min_replicas = 2};
    enum { ID = 2 };
    cluster_map *map =
        cluster_map_new(&settings, "/metadata", &(cluster_map_ports){0}, 1, INT64_C(1) << 50);
    uint8_t key[RECORD_KEY_SIZE] = {'N', [RECORD_KEY_SIZE - 1] = NODE_ID};
    REQUIRE(records_load(map, bytes_at(key, sizeof key), bytes_of(NODE), NULL) == SHOAL_OK);
    key[0] = letter;
    key[RECORD_KEY_SIZE - 1] = ID;
    shoal_error error;
    shoal_status status = records_load(map, bytes_at(key, sizeof key), value, &error);
    if (status != SHOAL_OK)
        require_clear_refusal(status, &error);
    else if (letter == 'C')
        records_save_history(map);
    else if (letter == 'E')
        records_save_epoch(map, ID, (const epoch_record *)map->history.epochs.data);
    else if (letter == 'N')
        records_save_node(map, members_find(map, ID));
    else
        records_save_volume(map, tracker_find(map, ID));
    buffer saved = {0};
    if (status == SHOAL_OK)
        buffer_append(&saved, map->log.next.items[map->log.next.count - 1].value);
    cluster_map_destroy(&map);
    return saved;
}

static void check_cluster_record(uint8_t letter, bytes value)
{
    buffer first = reload(letter, value);
    if (first.size > 0) {
        buffer second = reload(letter, buffer_bytes(&first));
        REQUIRE(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
        buffer_free(&second);
    }
    buffer_free(&first);
}

/* ---- The journal ----------------------------------------------------------------------------- */

typedef struct {
    uint8_t noise[BATCHES_MAX + BATCH_BYTES_MAX];
    bytes batches[BATCHES_MAX];
    size_t count;
    size_t next; /* to be replayed */
} journal_script;

static shoal_status on_batch(void *context, bytes replayed, shoal_error *error)
{
    (void)error;
    journal_script *self = context;
    REQUIRE(self->next < self->count && bytes_equal(replayed, self->batches[self->next++]));
    return SHOAL_OK;
}

static void write_batches(journal_script *self, store_folder *folder, bytes *input)
{
    journal *log;
    REQUIRE(journal_open(folder, 0, on_batch, self, &log, NULL) == SHOAL_OK);
    prng_fill(&(prng){1}, self->noise, sizeof self->noise);
    for (size_t wanted = 1 + fuzz_take_number(input, 1) % BATCHES_MAX; self->count < wanted;) {
        bytes next = bytes_at(self->noise + self->count, 1 + fuzz_take_number(input, 1));
        self->batches[self->count++] = next;
        REQUIRE(journal_append(log, next, NULL) == SHOAL_OK);
        journal_keep(log);
    }
    journal_close(&log);
}

/* Whatever the damage, it replays the batches in order, up to the last that is known to have been
 * durable at least, or else it refuses and replays none. */
static void check_journal(bytes input)
{
    fake_disk *medium = fake_disk_new("/fake", 1);
    store_folder folder = {.disk = fake_disk_folder(medium), .is_new = true, .salt = 1};
    REQUIRE(disk_open(folder.disk, "store", DISK_NEW, &folder.mark, NULL) == SHOAL_OK);
    journal_script script = {0};
    write_batches(&script, &folder, &input);

    /* Edits would mostly land in the zeros that the file is grown by. */
    buffer file = fake_disk_get(medium, "journal.0");
    fake_disk_put(medium, "journal.0", bytes_at(file.data, (script.count + 1) * 320));
    buffer_free(&file);
    folder.is_new = false;
    folder.durable_batch = fuzz_take_number(&input, 1) % (script.count + 1);
    size_t stored = script.next = fuzz_take_number(&input, 1) % (script.count + 1);
    bool damaged = input.size > 0;
    for (unsigned i = 0; i < 4 && input.size > 0; i++)
        fuzz_damage(&input, medium, "journal.0");

    journal *log;
    if (journal_open(&folder, stored, on_batch, &script, &log, NULL) == SHOAL_OK)
        REQUIRE(script.next >= (damaged ? folder.durable_batch : script.count) &&
                journal_last_number(log) == script.next);
    else
        REQUIRE(damaged && script.next == stored);
    journal_close(&log);
    disk_close(&folder.mark);
    fake_disk_destroy(&medium);
}

void fuzz_one(bytes input)
{
    uint32_t kind = fuzz_take_number(&input, 1);
    if (kind == ENTRY)
        check_entry(input);
    else if (kind == JOURNAL)
        check_journal(input);
    else if (kind && strchr(RECORD_LETTERS, (int)kind))
        check_cluster_record((uint8_t)kind, input);
}
