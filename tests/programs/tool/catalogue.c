/* Every variable, event and category can be listed and found again, before MPI_Init and after MPI_Finalize. */
// ranks: 1
#include "check.h"

static char name[128], text[1024];
static int name_len, text_len;

#define NAME name, (name_len = sizeof name, &name_len)
#define TEXT text, (text_len = sizeof text, &text_len)

static void check_strings(void) {
    CHECK(name_len > 1 && text_len > 1);
    CHECK_EQ(name_len, strlen(name) + 1);
    CHECK_EQ(text_len, strlen(text) + 1);
}

static void walk(void) {
    int controls, variables, events, categories, found, class, bind;
    CHECK_EQ(MPI_T_cvar_get_num(&controls), MPI_SUCCESS);
    for (int i = 0; i < controls; i++) {
        CHECK_EQ(MPI_T_cvar_get_info(i, NAME, NULL, NULL, NULL, TEXT, &bind, NULL), MPI_SUCCESS);
        check_strings();
        CHECK_EQ(MPI_T_cvar_get_index(name, &found), MPI_SUCCESS);
        CHECK_EQ(found, i);
    }
    CHECK_EQ(MPI_T_pvar_get_num(&variables), MPI_SUCCESS);
    MPI_T_pvar_session session;
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < variables; i++) {
        CHECK_EQ(MPI_T_pvar_get_info(i, NAME, NULL, &class, NULL, NULL, TEXT, &bind, NULL, NULL, NULL), MPI_SUCCESS);
        check_strings();
        CHECK_EQ(MPI_T_pvar_get_index(name, class, &found), MPI_SUCCESS);
        CHECK_EQ(found, i);
        CHECK_EQ(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_TIMER, &found), MPI_T_ERR_INVALID_NAME);
        MPI_T_pvar_handle handle;
        int count, result = MPI_T_pvar_handle_alloc(session, i, NULL, &handle, &count);
        CHECK_EQ(result, bind == MPI_T_BIND_NO_OBJECT ? MPI_SUCCESS : MPI_T_ERR_INVALID);
        unsigned long long value;
        if (result == MPI_SUCCESS) CHECK_EQ(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    }
    CHECK_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
    CHECK(session == MPI_T_PVAR_SESSION_NULL);
    CHECK_EQ(MPI_T_event_get_num(&events), MPI_SUCCESS);
    for (int i = 0; i < events; i++) {
        CHECK_EQ(MPI_T_event_get_info(i, NAME, NULL, NULL, NULL, NULL, NULL, NULL, TEXT, &bind), MPI_SUCCESS);
        check_strings();
        CHECK_EQ(MPI_T_event_get_index(name, &found), MPI_SUCCESS);
        CHECK_EQ(found, i);
    }
    CHECK(controls > 0 && variables > 0 && events > 0);
    CHECK_EQ(MPI_T_cvar_get_info(controls, NAME, NULL, NULL, NULL, TEXT, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_category_get_info(-1, NAME, TEXT, NULL, NULL, NULL), MPI_T_ERR_INVALID_INDEX);

    /* Each thing is in exactly one category, so the indices of each kind add up to 0 + 1 + 2 + ... */
    int (*list[])(int, int, int *) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars, MPI_T_category_get_events,
                                      MPI_T_category_get_categories};
    int sums[4] = {0};
    CHECK_EQ(MPI_T_category_get_num(&categories), MPI_SUCCESS);
    for (int i = 0; i < categories; i++) {
        int counts[4], members[256];
        CHECK_EQ(MPI_T_category_get_info(i, NAME, TEXT, &counts[0], &counts[1], &counts[3]), MPI_SUCCESS);
        CHECK_EQ(MPI_T_category_get_num_events(i, &counts[2]), MPI_SUCCESS);
        CHECK_EQ(MPI_T_category_get_index(name, &found), MPI_SUCCESS);
        CHECK_EQ(found, i);
        for (int kind = 0; kind < 4; kind++) {
            CHECK_EQ(list[kind](i, LENGTH(members), members), MPI_SUCCESS);
            for (int member = 0; member < counts[kind]; member++) sums[kind] += members[member];
        }
    }
    int totals[] = {controls, variables, events, categories};
    for (int kind = 0; kind < 4; kind++) CHECK_EQ(sums[kind], totals[kind] * (totals[kind] - 1) / 2);
}

int main(void) {
    int provided, count, stamps[2];
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_EQ(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided), MPI_SUCCESS);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    MPI_T_category_changed(&stamps[0]);
    walk();
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    CHECK_EQ(MPI_T_finalize(), MPI_SUCCESS);
    walk();
    MPI_Finalize();
    walk();
    MPI_T_category_changed(&stamps[1]);
    CHECK_EQ(stamps[0], stamps[1]);

    char cut[4];
    int room = sizeof cut;
    MPI_T_category_get_info(0, cut, &room, NULL, NULL, NULL, NULL, NULL);
    CHECK_STR(cut, "ran");
    CHECK_EQ(MPI_T_finalize(), MPI_SUCCESS);
    CHECK_EQ(MPI_T_event_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
}
