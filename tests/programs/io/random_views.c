// ranks: 1 2 3 7
/* Random views, hints and kinds of call, against a serial model of the file. All ranks draw the same numbers. */
#include <fcntl.h>
#include <unistd.h>

#include "check.h"

enum { TRIALS = 50, LARGEST = 1 << 17, MOST_RANKS = 7 };

static unsigned char model[LARGEST], actual[LARGEST + 1], memory[2 * LARGEST];
static int model_size;

static int draw(int below) {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (int)(state >> 33) % below;
}

/* One rank's part: a tile of runs that repeats, and the stretch of that stream which it accesses. */
static struct part {
    int runs, starts[256], lengths[256];
    int bytes[LARGEST], tile_size, skip, count;
} parts[MOST_RANKS];
static int displacement, extent;

static int offset_of(const struct part *part, int index) {
    index += part->skip;
    return displacement + index / part->tile_size * extent + part->bytes[index % part->tile_size];
}

static void give(struct part *part, int start, int length) {
    part->starts[part->runs] = start;
    part->lengths[part->runs++] = length;
    for (int i = 0; i < length; i++) part->bytes[part->tile_size++] = start + i;
}

/* Deals runs to ranks. Some go to nobody, and some to two ranks, so that sizes alone cannot reveal the gaps. */
static void deal(int ranks) {
    int longest = (int[]){1, 9, 300, 30000}[draw(4)], runs = 1 + draw(draw(2) ? 12 : 200), gaps = draw(2);
    for (int rank = 0; rank < ranks; rank++) parts[rank].runs = parts[rank].tile_size = 0;
    displacement = draw(5000);
    for (extent = 0; runs-- && extent + longest < LARGEST / 2;) {
        int length = 1 + draw(longest), owner = draw(ranks + gaps), second = draw(3 * ranks);
        if (owner < ranks) give(&parts[owner], extent, length);
        if (second < ranks && second != owner) give(&parts[second], extent, length);
        extent += length;
    }
    int room = 400 * longest < LARGEST - displacement ? 400 * longest : LARGEST - displacement;
    int tiles = 1 + draw(room / extent), whole = draw(2);
    for (struct part *part = parts; part < parts + ranks; part++) {
        int total = tiles * part->tile_size;
        part->skip = whole ? 0 : draw(total / 2 + 1);
        part->count = whole ? total : draw(total - part->skip + 1);
    }
}

static MPI_Info random_hints(void) {
    const char *choices[] = {"automatic", "enable", "disable"};
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", (const char *[]){"3001", "8192", "1000000"}[draw(3)]);
    MPI_Info_set(info, "cb_nodes", (const char *[]){"1", "2", "7"}[draw(3)]);
    MPI_Info_set(info, "striping_unit", draw(2) ? "4096" : "1000");
    MPI_Info_set(info, draw(2) ? "ind_rd_buffer_size" : "ind_wr_buffer_size", draw(2) ? "5000" : "70000");
    MPI_Info_set(info, draw(2) ? "romio_cb_read" : "romio_cb_write", choices[draw(2)]);
    MPI_Info_set(info, draw(2) ? "romio_ds_read" : "romio_ds_write", choices[draw(8) ? draw(2) : 2]);
    return info;
}

static MPI_File open_with_view(const struct part *part) {
    MPI_File file;
    MPI_Datatype runs, tile;
    MPI_Info info = random_hints();
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, draw(4) ? "data" : "nfs:data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    MPI_Type_indexed(part->runs, part->lengths, part->starts, MPI_BYTE, &runs);
    MPI_Type_create_resized(runs, 0, extent, &tile);
    MPI_Type_commit(&tile);
    CHECK_OK(MPI_File_set_view(file, displacement, MPI_BYTE, tile, "native", MPI_INFO_NULL));
    CHECK_OK(MPI_File_set_atomicity(file, !draw(8)));
    MPI_Type_free(&runs);
    MPI_Type_free(&tile);
    MPI_Info_free(&info);
    return file;
}

/* Makes the access in one of five ways, with every `step`th byte of memory, and gives its count. */
static int move(int writing, const struct part *part, int step) {
    MPI_File file = open_with_view(part);
    MPI_Datatype type;
    MPI_Status status;
    MPI_Request request;
    int count = part->count, way = draw(5);
    MPI_Type_create_resized(MPI_BYTE, 0, step, &type);
    MPI_Type_commit(&type);
    CHECK_OK(MPI_File_seek(file, part->skip, MPI_SEEK_SET));
#define CALL(write, read, ...) CHECK_OK(writing ? write(file, __VA_ARGS__) : read(file, __VA_ARGS__))
    if (way == 0) CALL(MPI_File_write, MPI_File_read, memory, count, type, &status);
    if (way == 1) CALL(MPI_File_write_at_all, MPI_File_read_at_all, part->skip, memory, count, type, &status);
    if (way == 2) CALL(MPI_File_iwrite_at, MPI_File_iread_at, part->skip, memory, count, type, &request);
    if (way == 3) CALL(MPI_File_iwrite_all, MPI_File_iread_all, memory, count, type, &request);
    if (way == 4) CALL(MPI_File_write_all_begin, MPI_File_read_all_begin, memory, count, type);
    MPI_Type_free(&type);
    if (way == 2 || way == 3) CHECK_OK(MPI_Wait(&request, &status));
    if (way == 4) CALL(MPI_File_write_all_end, MPI_File_read_all_end, memory, &status);
    CHECK_OK(MPI_File_close(&file));
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
}

/* It does not depend on the rank, so overlapping writes have one right result. */
static unsigned char value(int offset, int trial) { return 1 + (offset * 7 + offset / 251 + trial) % 255; }

static void write_and_compare(int trial) {
    int step = 1 + draw(2);
    deal(world_size());
    const struct part *mine = &parts[world_rank()];
    for (const struct part *part = parts; part < parts + world_size(); part++) {
        for (int i = 0; i < part->count; i++) {
            int offset = offset_of(part, i);
            model[offset] = value(offset, trial);
            if (offset >= model_size) model_size = offset + 1;
            if (part == mine) memory[i * step] = model[offset];
        }
    }
    CHECK_EQ(move(1, mine, step), mine->count);
    int descriptor = open("data", O_RDONLY);
    CHECK_EQ(read(descriptor, actual, sizeof actual), model_size);
    close(descriptor);
    if (memcmp(actual, model, model_size)) FAIL("trial %d wrote wrong bytes", trial);
}

static void read_and_compare(int trial) {
    int step = 1 + draw(2), present = 0;
    deal(world_size());
    const struct part *mine = &parts[world_rank()];
    memset(memory, 0xee, mine->count * step);
    int count = move(0, mine, step);
    for (int i = 0; i < mine->count; i++) {
        int offset = offset_of(mine, i);
        present += offset < model_size;
        int wrong = memory[i * step] != (offset < model_size ? model[offset] : 0xee);
        if (wrong || (step == 2 && memory[2 * i + 1] != 0xee)) FAIL("trial %d read byte %d wrongly", trial, i);
    }
    CHECK_EQ(count, present);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (int trial = 0; trial < TRIALS; trial++) {
        write_and_compare(trial);
        read_and_compare(trial);
        if (draw(3) && trial < TRIALS - 1) continue;
        if (world_rank() == 0) CHECK_OK(MPI_File_delete("data", MPI_INFO_NULL));
        memset(model, 0, model_size);
        model_size = 0;
    }
    MPI_Finalize();
}
