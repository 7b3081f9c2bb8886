// ranks: 1
#include "check.h"

static MPI_Comm seen_comm;
static int seen_code;

static void remember(MPI_Comm *comm, int *code, ...) {
    seen_comm = *comm;
    seen_code = *code;
}

static void errors_go_to_their_object(void) {
    MPI_Errhandler handler, current;
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    // With no object, an error goes to MPI_COMM_WORLD while MPI_COMM_SELF has the default handler.
    CHECK_EQ(MPI_Type_commit(NULL), MPI_ERR_ARG);
    CHECK(seen_comm == MPI_COMM_WORLD && seen_code == MPI_ERR_ARG);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    CHECK_EQ(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK(seen_comm == MPI_COMM_SELF && seen_code == MPI_ERR_COMM);
    CHECK_EQ(MPI_Send(NULL, -1, MPI_INT, 0, 0, MPI_COMM_WORLD), MPI_ERR_COUNT);
    CHECK(seen_comm == MPI_COMM_WORLD);

    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &current);
    CHECK(current == handler);
    CHECK_ERROR(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ERRHANDLER);
    MPI_Errhandler_free(&current);
    MPI_Errhandler_free(&handler);
    CHECK_OK(MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_IO));
    CHECK_EQ(seen_code, MPI_ERR_IO);
}

static void the_string_has_the_details(void) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(MPI_Send(NULL, 0, MPI_INT, 0, -7, MPI_COMM_WORLD), text, &length);
    CHECK_STR(text, "invalid tag (most recently in MPI_Send: tag is -7, which is not a tag)");
    CHECK_EQ(length, strlen(text));
}

static void added_codes_come_and_go(void) {
    char text[MPI_MAX_ERROR_STRING];
    int class, code, length;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    CHECK(class > MPI_ERR_LASTCODE && code > class);
    CHECK_ERROR(code, class);
    MPI_Add_error_string(code, "out of coffee");
    MPI_Error_string(code, text, &length);
    CHECK_STR(text, "out of coffee");
    CHECK_ERROR(MPI_Add_error_string(MPI_ERR_TAG, "mine"), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_OK(MPI_Remove_error_string(code));
    CHECK_OK(MPI_Remove_error_code(code));
    CHECK_OK(MPI_Remove_error_class(class));
    CHECK_ERROR(MPI_Error_string(code, text, &length), MPI_ERR_ARG);
}

int main(void) {
    MPI_Init(NULL, NULL);
    errors_go_to_their_object();
    return_errors();
    the_string_has_the_details();
    added_codes_come_and_go();
    MPI_Finalize();
}
