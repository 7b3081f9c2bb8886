// ranks: 1
#include "check.h"

static char events[64];

static int copy_plus_one(MPI_Datatype old, int key, void *state, void *value, void *copy, int *flag) {
    *(char **)copy = (char *)value + 1;
    *flag = 1;
    return MPI_SUCCESS;
}

static int note_type(MPI_Datatype type, int key, void *value, void *state) {
    strncat(events, value, 1);
    return MPI_SUCCESS;
}

static int note_comm(MPI_Comm comm, int key, void *value, void *state) {
    CHECK(comm == MPI_COMM_SELF);
    strncat(events, value, 1);
    return state ? *(int *)state : MPI_SUCCESS;
}

static void duplicates_get_what_the_callbacks_say(void) {
    int keys[3], found;
    char *value;
    MPI_Datatype type, copy;
    MPI_Type_create_keyval(copy_plus_one, note_type, &keys[0], NULL);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_type, &keys[1], NULL);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keys[2], NULL);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_set_attr(type, keys[0], "ab");
    MPI_Type_set_attr(type, keys[1], "x");
    MPI_Type_set_attr(type, keys[2], "y");
    MPI_Type_dup(type, &copy);
    MPI_Type_get_attr(copy, keys[0], &value, &found);
    CHECK(found && *value == 'b');
    MPI_Type_get_attr(copy, keys[2], &value, &found);
    CHECK(!found);
    MPI_Type_delete_attr(copy, keys[0]);
    // A key that is freed serves the attributes that still use it, and then is gone.
    int stale = keys[0];
    for (int i = 0; i < 3; i++) MPI_Type_free_keyval(&keys[i]);
    CHECK_EQ(keys[0], MPI_KEYVAL_INVALID);
    MPI_Type_free(&type);
    MPI_Type_free(&copy);
    CHECK_STR(events, "bxax");
    CHECK_ERROR(MPI_Type_set_attr(MPI_INT, stale, NULL), MPI_ERR_KEYVAL);
}

static void a_failed_deletion_keeps_the_attribute(void) {
    int key, code = MPI_ERR_IO, found;
    char *value;
    MPI_Keyval_create(MPI_NULL_COPY_FN, note_comm, &key, &code);
    MPI_Attr_put(MPI_COMM_SELF, key, "k");
    CHECK_ERROR(MPI_Comm_delete_attr(MPI_COMM_SELF, key), MPI_ERR_IO);
    MPI_Attr_get(MPI_COMM_SELF, key, &value, &found);
    CHECK(found && *value == 'k');
    CHECK_ERROR(MPI_Type_set_attr(MPI_INT, key, NULL), MPI_ERR_KEYVAL);
    code = MPI_SUCCESS;
    CHECK_OK(MPI_Attr_delete(MPI_COMM_SELF, key));
    MPI_Keyval_free(&key);
}

static int predefined(int key) {
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    CHECK(found);
    CHECK_ERROR(MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL), MPI_ERR_KEYVAL);
    return *value;
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    duplicates_get_what_the_callbacks_say();
    a_failed_deletion_keeps_the_attribute();

    int key, class;
    MPI_Add_error_class(&class);
    CHECK_EQ(predefined(MPI_LASTUSEDCODE), class);
    CHECK_EQ(predefined(MPI_TAG_UB), 2147483647);
    CHECK_EQ(predefined(MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(predefined(MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(predefined(MPI_APPNUM), 0);

    events[0] = 0;
    for (char *value = "123"; *value; value++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_comm, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, value);
        MPI_Comm_free_keyval(&key);
    }
    MPI_Finalize();
    CHECK_STR(events, "321");
}
