// ranks: 1
// Every way of writing a file puts a number in the next place, and every way of reading finds it there.
#include "check.h"

static MPI_File file;
static MPI_Request request;
static int value;

#define NUMBER &value, 1, MPI_INT
#define WAIT MPI_Wait(&request, MPI_STATUS_IGNORE)

static void properties(int mode) {
    int given, atomic, same;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Group group, self;
    MPI_Offset start;
    MPI_Datatype etype, filetype;
    MPI_File_get_amode(file, &given);
    MPI_File_get_atomicity(file, &atomic);
    CHECK(given == mode && !atomic);
    MPI_File_get_group(file, &group);
    MPI_Comm_group(MPI_COMM_SELF, &self);
    MPI_Group_compare(group, self, &same);
    CHECK_EQ(same, MPI_IDENT);
    MPI_File_get_view(file, &start, &etype, &filetype, representation);
    CHECK(start == 8 && etype == MPI_INT && filetype == MPI_INT);
    CHECK_STR(representation, "native");
}

int main(void) {
    MPI_Init(NULL, NULL);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_SELF, "numbers", mode, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    properties(mode);

    value = 10, MPI_File_iwrite_shared(file, NUMBER, &request), WAIT;
    value = 11, MPI_File_write_ordered_begin(file, NUMBER), MPI_File_write_ordered_end(file, &value, MPI_STATUS_IGNORE);
    value = 12, MPI_File_seek(file, 2, MPI_SEEK_SET), MPI_File_iwrite(file, NUMBER, &request), WAIT;
    value = 13, MPI_File_write_at_all_begin(file, 3, NUMBER), MPI_File_write_at_all_end(file, &value, MPI_STATUS_IGNORE);

    MPI_File_seek(file, 0, MPI_SEEK_SET);
    MPI_File_iread(file, NUMBER, &request), WAIT;
    CHECK_EQ(value, 10);
    MPI_File_read_all(file, NUMBER, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 11);
    MPI_File_iread_at_all(file, 3, NUMBER, &request), WAIT;
    CHECK_EQ(value, 13);
    MPI_File_read_at_all_begin(file, 2, NUMBER), MPI_File_read_at_all_end(file, &value, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 12);
    MPI_File_seek_shared(file, 1, MPI_SEEK_SET);
    MPI_File_read_shared(file, NUMBER, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 11);
    MPI_File_read_ordered(file, NUMBER, MPI_STATUS_IGNORE);
    CHECK_EQ(value, 12);
    MPI_File_iread_shared(file, NUMBER, &request), WAIT;
    CHECK_EQ(value, 13);
    MPI_File_close(&file);
    MPI_Finalize();
}
