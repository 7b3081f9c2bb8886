// ranks: 1
// Each kind of object has its own error handlers, which are given that object.
#include "check.h"

#define HANDLERS_OF(Kind)                                                   \
    static MPI_##Kind seen_##Kind;                                          \
    static void note_##Kind(MPI_##Kind *object, int *code, ...) {           \
        seen_##Kind = *object;                                              \
        seen_code = *code;                                                  \
    }                                                                       \
    static void handle_##Kind(MPI_##Kind object) {                          \
        MPI_Errhandler handler, current;                                    \
        MPI_##Kind##_create_errhandler(note_##Kind, &handler);              \
        MPI_##Kind##_set_errhandler(object, handler);                       \
        MPI_##Kind##_get_errhandler(object, &current);                      \
        MPI_##Kind##_call_errhandler(object, MPI_ERR_QUOTA);                \
        CHECK(current == handler && seen_##Kind == object);                 \
        CHECK_EQ(seen_code, MPI_ERR_QUOTA);                                 \
        MPI_Errhandler_free(&handler);                                      \
        MPI_Errhandler_free(&current);                                      \
        /* An error of a real call goes the same way. */                    \
        CHECK_EQ(MPI_##Kind##_get_errhandler(object, NULL), MPI_ERR_ARG);   \
        CHECK_EQ(seen_code, MPI_ERR_ARG);                                   \
    }

static int seen_code;
HANDLERS_OF(File)
HANDLERS_OF(Session)
HANDLERS_OF(Win)

int main(void) {
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    handle_Session(session);
    MPI_Session_finalize(&session);

    MPI_Init(NULL, NULL);
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &win);
    handle_Win(win);
    MPI_Win_free(&win);

    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    handle_File(file);
    MPI_File_close(&file);
    handle_File(MPI_FILE_NULL);
    MPI_File_delete("absent", MPI_INFO_NULL);
    CHECK_EQ(seen_code, MPI_ERR_NO_SUCH_FILE);
    MPI_Finalize();
}
