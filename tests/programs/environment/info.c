// ranks: 1
#include "check.h"

static void keys_keep_their_order(void) {
    MPI_Info info, copy;
    char key[MPI_MAX_INFO_KEY];
    int count;
    MPI_Info_create(&info);
    MPI_Info_set(info, "b", "1");
    MPI_Info_set(info, "a", "2");
    MPI_Info_set(info, "b", "3");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "b");
    MPI_Info_get_nkeys(info, &count);
    CHECK_EQ(count, 1);
    MPI_Info_get_nkeys(copy, &count);
    CHECK_EQ(count, 2);
    MPI_Info_get_nthkey(copy, 0, key);
    CHECK_STR(key, "b");
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
    CHECK(info == MPI_INFO_NULL);
}

static void values_are_cut_to_the_room_given(void) {
    MPI_Info info;
    char value[8] = "-------";
    int length = 0, found;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "abcdef");
    MPI_Info_get_string(info, "key", &length, value, &found);
    CHECK(found && length == 7 && value[0] == '-');
    length = 3;
    MPI_Info_get_string(info, "key", &length, value, &found);
    CHECK_STR(value, "ab");
    CHECK_EQ(length, 7);
    MPI_Info_get(info, "key", 3, value, &found);
    CHECK_STR(value, "abc");
    MPI_Info_get_valuelen(info, "key", &length, &found);
    CHECK_EQ(length, 6);
    MPI_Info_get_string(info, "other", &length, value, &found);
    CHECK(!found && length == 6);
    MPI_Info_free(&info);
}

static void bad_arguments_have_their_classes(void) {
    static char long_text[MPI_MAX_INFO_VAL + 2];
    memset(long_text, 'x', MPI_MAX_INFO_VAL + 1);
    MPI_Info info;
    MPI_Info_create(&info);
    CHECK_ERROR(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
    CHECK_ERROR(MPI_Info_set(info, long_text, "value"), MPI_ERR_INFO_KEY);
    CHECK_ERROR(MPI_Info_set(info, "key", long_text), MPI_ERR_INFO_VALUE);
    CHECK_ERROR(MPI_Info_set(info, NULL, "value"), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
    CHECK_ERROR(MPI_Info_get_nthkey(info, 0, long_text), MPI_ERR_ARG);
    MPI_Info stale = info;
    MPI_Info_free(&info);
    CHECK_ERROR(MPI_Info_set(stale, "key", "value"), MPI_ERR_INFO);
    CHECK_ERROR(MPI_Info_set((MPI_Info)MPI_COMM_WORLD, "key", "value"), MPI_ERR_INFO);
    info = MPI_INFO_ENV;
    CHECK_ERROR(MPI_Info_free(&info), MPI_ERR_INFO);
}

static void thousands_of_handles_stay_apart(void) {
    static MPI_Info infos[3000];
    char value[16];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < LENGTH(infos); i++) {
            sprintf(value, "%d", i);
            MPI_Info_create(&infos[i]);
            MPI_Info_set(infos[i], "n", value);
        }
        for (int i = 0; i < LENGTH(infos); i++) {
            int found;
            MPI_Info_get(infos[i], "n", 15, value, &found);
            CHECK_EQ(atoi(value), i);
            MPI_Info_free(&infos[i]);
        }
    }
}

static void the_environment_is_described(void) {
    char *command[] = {"solver", "-v", "in.dat"}, value[64];
    MPI_Info info;
    int found;
    MPI_Info_create_env(3, command, &info);
    MPI_Info_get(info, "argv", 63, value, &found);
    CHECK_STR(value, "-v in.dat");
    MPI_Info_free(&info);
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", 63, value, &found);
    CHECK_STR(value, "1");
}

int main(void) {
    keys_keep_their_order();
    MPI_Init(NULL, NULL);
    return_errors();
    values_are_cut_to_the_room_given();
    bad_arguments_have_their_classes();
    thousands_of_handles_stay_apart();
    the_environment_is_described();
    MPI_Finalize();
    keys_keep_their_order();
}
