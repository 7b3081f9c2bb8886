// ranks: 1
#include <unistd.h>

#include "check.h"

#define ROUND_TRIP(Kind, handle)                                    \
    CHECK(MPI_##Kind##_f2c(MPI_##Kind##_c2f(handle)) == (handle)); \
    CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle))

static void handles_survive_conversion(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    ROUND_TRIP(Info, info);
    ROUND_TRIP(Comm, MPI_COMM_SELF);
    ROUND_TRIP(Errhandler, MPI_ERRORS_ABORT);
    ROUND_TRIP(File, MPI_FILE_NULL);
    ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    ROUND_TRIP(Op, MPI_MAXLOC);
    ROUND_TRIP(Request, MPI_REQUEST_NULL);
    ROUND_TRIP(Session, MPI_SESSION_NULL);
    ROUND_TRIP(Type, MPI_DOUBLE_INT);
    ROUND_TRIP(Win, MPI_WIN_NULL);
    CHECK_EQ(MPI_Comm_toint(MPI_COMM_WORLD), 0x101);
    MPI_Info_free(&info);
}

static void statuses_survive_conversion(void) {
    MPI_Status status = {.MPI_TAG = 9}, back;
    MPI_F08_status modern, other;
    MPI_Fint old[MPI_F_STATUS_SIZE];
    MPI_Count count;
    MPI_Status_set_elements_x(&status, MPI_BYTE, 5000000000);
    MPI_Status_c2f(&status, old);
    CHECK_EQ(old[MPI_F_TAG], 9);
    MPI_Status_f2f08(old, &modern);
    MPI_Status_f082c(&modern, &back);
    MPI_Status_c2f08(&back, &other);
    MPI_Status_f082f(&other, old);
    MPI_Status_f2c(old, &back);
    MPI_Get_elements_x(&back, MPI_BYTE, &count);
    CHECK_EQ(count, 5000000000);
    CHECK_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, old), MPI_ERR_ARG);
}

static void the_abi_describes_itself(void) {
    MPI_Info info;
    char value[8];
    int major, minor, found, yes = -1, no = -1;
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    MPI_Abi_get_info(&info);
    MPI_Info_get(info, "mpi_aint_size", 7, value, &found);
    CHECK_EQ(atoi(value), sizeof(MPI_Aint));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    MPI_Info_get(info, "mpi_integer_size", 7, value, &found);
    CHECK_EQ(atoi(value), sizeof(MPI_Fint));
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &found);
    CHECK(found && yes == 1 && no == 0);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_ERR_ABI);
}

int main(void) {
    static char text[MPI_MAX_LIBRARY_VERSION_STRING], host[MPI_MAX_PROCESSOR_NAME];
    int major, minor, length, supported;
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    MPI_Get_library_version(text, &length);
    CHECK(strstr(text, "Rankwire") == text && length == (int)strlen(text));

    MPI_Init(NULL, NULL);
    return_errors();
    handles_survive_conversion();
    statuses_survive_conversion();
    the_abi_describes_itself();
    gethostname(host, sizeof host);
    MPI_Get_processor_name(text, &length);
    CHECK_STR(text, host);
    double before = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - before >= 0.002 && MPI_Wtick() > 0);
    CHECK_OK(MPI_Pcontrol(1, "more", 2.0));
    MPIX_GPU_query_support(0, &supported);
    CHECK(!supported && !MPIX_Query_cuda_support() && !MPIX_Query_hip_support());
    CHECK(!MPIX_Query_rocm_support() && !MPIX_Query_ze_support());
    MPI_Finalize();
}
