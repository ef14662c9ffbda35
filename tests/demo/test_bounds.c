/* Each precision's bound on trained weights, against PyTorch in float64: the demo's own pair, and hard
 * inputs. */
#include "support/expected.h"
#include "support/tiers.h"

#include <stdlib.h>

#define DEMO SOURCE_DIR "/tools/demo"

enum { DIM = 256, VALUES = 3 * 224 * 224 };

static mmt_input made_up(const json_t *each) {
    static float pixels[VALUES];
    const double level = json_number_value(json_object_get(each, "level"));
    const double checks = json_number_value(json_object_get(each, "checks"));
    for (size_t i = 0; i < VALUES; i++)
        pixels[i] = (float)(i % 2 ? level + checks : level);
    pixels[0] += (float)json_number_value(json_object_get(each, "spot"));
    return (mmt_input){mmt_image_floats(pixels, 3, 224, 224), expected_ids(json_object_get(each, "ids"))};
}

static void every_tier_keeps_its_bound(void **state) {
    (void)state;
    double expected[DIM];
    char *text = (char *)test_read(DEMO "/expected.txt").data;
    for (size_t i = 0; i < DIM; i++)
        expected[i] = strtod(text, &text);
    const mmt_input pair = {mmt_image_file(DEMO "/picture.png"), mmt_text_token_file(DEMO "/tokens.txt")};
    json_t *cases = expected_read(DATA_DIR "/demo.json");
    assert_true(json_array_size(cases) >= 7);

    mmt_session *session = test_session(2);
    mmt_error error;
    float vector[DIM];
    EACH_TIER (tier) {
        mmt_model *model = test_model(DEMO, tier, NULL);
        assert_ok(mmt_embed(session, model, &pair, 1, vector, DIM, &error));
        assert_below(relative_error(vector, expected, DIM), precision_bound(tier));
        for (size_t i = 0; i < json_array_size(cases); i++) {
            const json_t *each = json_array_get(cases, i);
            const mmt_input input = made_up(each);
            assert_ok(mmt_embed(session, model, &input, 1, vector, DIM, &error));
            assert_below(error_against(vector, DIM, json_object_get(each, "vector")), precision_bound(tier));
        }
        mmt_model_free(model);
    }
    mmt_session_free(session);
    json_decref(cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_tier_keeps_its_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
