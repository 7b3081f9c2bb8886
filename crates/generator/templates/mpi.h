/* Rankwire: MPI 5.0 with the standard ABI. */
#ifndef MPI_H_ABI
#define MPI_H_ABI

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0
#define RANKWIRE 1

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} MPI_Status;

@HANDLES@

typedef struct MPI_ABI_T_enum *MPI_T_enum;
typedef struct MPI_ABI_T_cvar_handle *MPI_T_cvar_handle;
typedef struct MPI_ABI_T_pvar_handle *MPI_T_pvar_handle;
typedef struct MPI_ABI_T_pvar_session *MPI_T_pvar_session;
typedef struct MPI_ABI_T_event_registration *MPI_T_event_registration;
typedef struct MPI_ABI_T_event_instance *MPI_T_event_instance;

/* The standard ABI leaves out the types for mixing C and Fortran, and the c2f and f2c calls. Programs use them. */
typedef int MPI_Fint;
typedef MPI_Status MPI_F08_status;
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

@CONSTANTS@
#define MPI_ARGV_NULL                       ((char **)0)
#define MPI_ARGVS_NULL                      ((char ***)0)
#define MPI_T_ENUM_NULL                     ((MPI_T_enum)0)
#define MPI_T_CVAR_HANDLE_NULL              ((MPI_T_cvar_handle)0)
#define MPI_T_PVAR_SESSION_NULL             ((MPI_T_pvar_session)0)

@CALLBACKS@
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;

#define MPI_NULL_COPY_FN                    ((MPI_Copy_function *)0)
#define MPI_DUP_FN                          ((MPI_Copy_function *)1)
#define MPI_NULL_DELETE_FN                  ((MPI_Delete_function *)0)
#define MPI_COMM_NULL_COPY_FN               ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_DUP_FN                     ((MPI_Comm_copy_attr_function *)1)
#define MPI_COMM_NULL_DELETE_FN             ((MPI_Comm_delete_attr_function *)0)
#define MPI_TYPE_NULL_COPY_FN               ((MPI_Type_copy_attr_function *)0)
#define MPI_TYPE_DUP_FN                     ((MPI_Type_copy_attr_function *)1)
#define MPI_TYPE_NULL_DELETE_FN             ((MPI_Type_delete_attr_function *)0)
#define MPI_WIN_NULL_COPY_FN                ((MPI_Win_copy_attr_function *)0)
#define MPI_WIN_DUP_FN                      ((MPI_Win_copy_attr_function *)1)
#define MPI_WIN_NULL_DELETE_FN              ((MPI_Win_delete_attr_function *)0)
#define MPI_CONVERSION_FN_NULL              ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C            ((MPI_Datarep_conversion_function_c *)0)

@PROCEDURES@

/* Removed in MPI 3.0, and still used by old programs. */
#define MPI_LB                              ((MPI_Datatype)0x204)
#define MPI_UB                              ((MPI_Datatype)0x205)
typedef MPI_Comm_errhandler_function MPI_Handler_function;
@REMOVED@

#ifdef __cplusplus
}
#endif

#endif
