#include <math.h>
#include <string.h>

#include "config/config.h"
#include "support/check.h"

static ls_tree tree;
static ls_node *raw, *root;
static ls_text text;

static int release(__attribute__((unused)) void **state) {
    ls_pool_release(&tree.pool);
    ls_text_release(&text);
    tree = (ls_tree){0};
    return 0;
}

static ls_status read_with(const char *yaml, const char *override) {
    tree.node_count = tree.text_bytes = 0;
    LS_CHECK(ls_config_load(&tree, scratch_file("c.yaml", yaml), &raw));
    if (override) LS_CHECK(ls_config_override(&tree, raw, override));
    return ls_config_resolve(&tree, raw, (ls_late_values){0}, &root);
}

static const char *written(void) {
    ls_text_clear(&text);
    assert_ok(ls_config_write(root, &text));
    return ls_text_string(&text);
}

#define assert_becomes(yaml, override, expected)                                                             \
    (assert_ok(read_with(yaml, override)), assert_string_equal(written(), expected))
#define assert_refused(yaml, override, message) assert_fails(read_with(yaml, override), LS_ERR_INPUT, message)

TEST(scalars_follow_omegaconf) {
    const char *floats[] = {"1e-3", "1E5", "-2.", ".5", "+1.5e+3", "1_000.5", "-.inf", ".nan"};
    const char *strings[] = {"1e", "e3", "nan", "inf", "1.2.3", "03:00:00:00", "N",
                             "y",  "-",  ".",   "09",  "0x",    "on off"};
    for (size_t i = 0; i < LS_COUNT(floats); i++)
        assert_int_equal(ls_scalar_kind(floats[i]), LS_NODE_FLOAT);
    for (size_t i = 0; i < LS_COUNT(strings); i++)
        assert_int_equal(ls_scalar_kind(strings[i]), LS_NODE_STRING);

    assert_ok(read_with("a: 1e-3\nb: 1_000\nc: '5'\nd: No\ne:\nf: !!str 2\n", NULL));
    assert_true(ls_node_child(root, "a")->number == 1e-3);
    assert_int_equal(ls_node_child(root, "b")->integer, 1000);
    assert_int_equal(ls_node_child(root, "c")->kind, LS_NODE_STRING);
    assert_int_equal(ls_node_child(root, "d")->kind, LS_NODE_BOOL);
    assert_string_equal(ls_node_child(root, "d")->text, "No");
    assert_int_equal(ls_node_child(root, "e")->kind, LS_NODE_NULL);
    assert_int_equal(ls_node_child(root, "f")->kind, LS_NODE_STRING);
}

TEST(nodes_know_their_line_and_path) {
    assert_ok(read_with("\xEF\xBB\xBF# note\r\na:\r\n  - x\r\n  - b:\r\n      c: 1\r\n", NULL));
    const ls_node *b = ls_node_child(ls_node_child(ls_node_child(root, "a"), "1"), "b");
    assert_int_equal(b->place.line, 4);
    assert_string_equal(ls_node_path(b->first).text, "a.1.b.c");
}

TEST(own_keys_win_over_merged_ones_and_earlier_merges_over_later) {
    assert_becomes("p: &p {a: 1, b: 1}\nq: &q {b: 2, c: 2}\nr: {<<: [*p, *q], a: 3}\n", "~p",
                   "q:\n  b: 2\n  c: 2\nr:\n  a: 3\n  b: 1\n  c: 2\n");
    assert_true(ls_node_child(root, "q")->referenced);
    assert_false(ls_node_child(root, "r")->referenced);
}

TEST(what_editors_and_copying_leave_is_named) {
    assert_refused("a:\n\tb: 1\n", NULL, "c.yaml:2: not valid YAML: the line has a tab");
    assert_refused("a:\n  b: 1\n\tc: 1\n", NULL, "c.yaml:3: not valid YAML: the line has a tab");
    assert_refused("```yaml\na: 1\n```\n", NULL,
                   "c.yaml:1: not valid YAML: the line has the ``` of Markdown");
    assert_refused("a: 1\nb:\u00a0x\nc: 1\n", NULL,
                   "c.yaml:2: not valid YAML: the line has a no-break space");
    assert_refused("a:\n\u00a0\u00a0b: 1\n", NULL, "c.yaml:2: the line is indented with a no-break space");
    assert_refused("a: 1\nb: 4 # \xc5\nc: 1\n", NULL, "saved as UTF-8");
    assert_becomes("a: 1 # 4\u00a0A\tapart\n", NULL, "a: 1\n");
}

TEST(faulty_yaml_is_refused_with_its_line) {
    assert_refused("a: 1\nb: 2\na: 3\n", NULL, "c.yaml:3: duplicate key 'a'");
    assert_refused("<<: {a: 1}\n<<: {b: 2}\n", NULL, "c.yaml:2: duplicate key '<<'");
    assert_refused("a: 1\nb: [1,\n", NULL, "c.yaml:3: not valid YAML");
    assert_refused("a: 1\nb: \xff\n", NULL, "c.yaml:2: not valid YAML");
    assert_refused("a: &x [*x]\n", NULL, "no complete anchor");
    assert_refused("a: !!python/tuple [1]\n", NULL, "python/tuple");
    assert_refused("a: 1\n---\nb: 1\n", NULL, "c.yaml:2: a second YAML document");
    assert_refused("a: \"x\\0y\"\n", NULL, "NUL");
    assert_refused("# nothing\n", NULL, "empty");
    assert_refused("- a\n", NULL, "not a config");
}

/* Lines k1 to kN, each of which mentions the line before it twice. */
static const char *doubling(const char *first, const char *open, const char *mention, const char *close,
                            int lines) {
    ls_text_clear(&text);
    ls_text_printf(&text, "k0: &k0 %s\n", first);
    for (int i = 1; i <= lines; i++)
        ls_text_printf(&text, "k%d: &k%d [%s%s%d%s, %s%d%s%s]\n", i, i, open, mention, i - 1, close, mention,
                       i - 1, close, open);
    return ls_text_string(&text);
}

TEST(growth_is_bounded) {
    assert_refused(doubling("x", "", "*k", " ", 40), NULL, "expands to more than");
    assert_refused(doubling("x", "", "'${k", "}'", 40), NULL, "expands to more than");
    assert_refused(doubling("[x]", "'", "${k", ".0}", 40), NULL, "expands to more than");

    ls_text_clear(&text);
    for (int i = 0; i < 1000; i++)
        ls_text_printf(&text, "k%d: ${k%d}\n", i, i + 1);
    assert_refused(ls_text_string(&text), NULL, "chained more than");

    ls_text_clear(&text);
    ls_text_printf(&text, "a: ");
    for (int i = 0; i < 100000; i++)
        ls_text_append(&text, "[", 1);
    assert_refused(ls_text_string(&text), NULL, "nested more than 64");
    text.bytes[1] = '=';
    assert_refused("a: 1\n", ls_text_string(&text), "nested more than 64");
}

TEST(overrides_follow_hydra) {
    assert_becomes("a: {b: 1}\nc: ${a.b}\n", "a.b=1e-6", "a:\n  b: 1.0e-06\nc: 1.0e-06\n");
    assert_becomes("a: 1\n", "+b.c=[x, ${a},'y,z']", "a: 1\nb:\n  c: [x, 1, 'y,z']\n");
    assert_becomes("a: {b: 1}\n", "a={c:2}", "a:\n  b: 1\n  c: 2\n");
    assert_becomes("a: 1\n", "++a=null", "a: null\n");
    assert_becomes("a: 1\n", "++b=00:01:00:00", "a: 1\nb: '00:01:00:00'\n");
    assert_becomes("a: [1, 2, 3]\n", "~a.1", "a: [1, 3]\n");
    assert_becomes("a: [1, {b: 2}]\n", "a[1].b=x=y", "a:\n- 1\n- b: x=y\n");
    assert_becomes("a: 1\n", "lockstep.global_batch=8", "a: 1\nlockstep:\n  global_batch: 8\n");
}

TEST(faulty_overrides_are_refused) {
    assert_refused("a: {rate: 1}\n", "a.rat=2", "(to add it, write +a.rat=2); did you mean 'rate'?");
    assert_refused("a: 1\n", "+a=2", "already has 'a'");
    assert_refused("a: 1\n", "~b", "no key 'b'");
    assert_refused("a: 1\n", "~a=2", "a is '1'");
    assert_refused("a: 1\n", "a", "override 'a': expected KEY=VALUE");
    assert_refused("a: 1\n", "a=1,2", "write a list");
    assert_refused("a: 1\n", "a=[1", "expected ',' or ']'");
    assert_refused("a: 1\n", "a..b=1", "not a key");
    assert_refused("a: [1]\n", "a.1=2", "no item '1'");
    assert_refused("a: {b: 1}\nc: ${a}\n", "c.b=2", "c is '${a}'");
}

TEST(interpolations_reach_values_subtrees_and_neighbours) {
    assert_becomes("c: ${b.x}\nb: ${a}\na:\n  x: ${.y}\n  y: ${..z[1]}\nz: [1, 2]\n", NULL,
                   "c: 2\nb:\n  x: 2\n  y: 2\na:\n  x: 2\n  y: 2\nz: [1, 2]\n");
    assert_becomes("a: 2\nb: n${a}_${ a }\n", NULL, "a: 2\nb: n2_2\n");
    assert_becomes("k: x\nm: {x: 5}\nv: ${m.${k}}\n", NULL, "k: x\nm:\n  x: 5\nv: 5\n");
    assert_true(ls_node_child(root, "m")->referenced);
    assert_false(ls_node_child(root, "v")->referenced);
}

TEST(resolvers_nest) {
    setenv("LS_TEST_WIDTH", "12", 1);
    assert_becomes("a: ${int_div:${int_mul:${oc.env:LS_TEST_WIDTH},${.b}}, 8}\nb: 2\n", NULL, "a: 3\nb: 2\n");
    assert_becomes("a: ${oc.env:LS_TEST_UNSET,'x}y'}\n", NULL, "a: x}y\n");
    assert_becomes("a: ${list_to_identity_dict:[H, C]}\n", NULL, "a:\n  H: H\n  C: C\n");
}

TEST(faulty_interpolations_are_refused) {
    assert_refused("cutoff: 1\nb: ${cutof}\n", NULL,
                   "c.yaml:2: b: ${cutof} refers to 'cutof', which is not there; did you mean 'cutoff'?");
    assert_refused("a: ${b}\nb: ${a}\n", NULL, "cycle");
    assert_refused("a:\n  b: ${a}\n", NULL, "cycle");
    assert_refused("a: ${a.b}\n", NULL, "cycle");
    assert_refused("a: ${b\n", NULL, "no closing");
    assert_refused("a: ${..b}\n", NULL, "above the top");
    assert_refused("a: [1]\nb: x${a}\n", NULL, "cannot be part of a text");
    assert_refused("a: ${int_div:7,2}\n", NULL, "2 is not a positive divisor of 7");
    assert_refused("a: ${int_mul:1.5,2}\n", NULL, "whole numbers");
    assert_refused("a: ${int_mul:2}\n", NULL, "cannot take 1 argument");
    assert_refused("a: ${oc.env:LS_TEST_UNSET}\n", NULL, "LS_TEST_UNSET is not set");
    assert_refused("a: ${eval:1}\n", NULL, "'eval' is not supported");
    assert_refused("a: ???\n", NULL, "a=VALUE");
}

TEST(late_values_are_pending_until_given) {
    assert_ok(read_with("a: ${training_data_stats:rms}\nb: ${a}\nc: ${hydra:runtime.output_dir}/x\n", NULL));
    LS_EACH_CHILD(entry, root) assert_int_equal(entry->kind, LS_NODE_PENDING);

    ls_node *statistics = NULL, *rms = NULL;
    assert_ok(ls_node_create(&tree, LS_NODE_MAP, root->place, &statistics));
    assert_fails(ls_config_resolve(&tree, raw,
                                   (ls_late_values){.statistics = statistics, .output_folder = "out"}, &root),
                 LS_ERR_INPUT, "no statistic 'rms'");
    assert_ok(ls_node_number(&tree, root->place, 0.1 + 0.2, &rms));
    assert_ok(ls_node_append(statistics, "rms", rms));
    assert_ok(ls_config_resolve(&tree, raw,
                                (ls_late_values){.statistics = statistics, .output_folder = "out"}, &root));
    assert_string_equal(written(), "a: 0.30000000000000004\nb: 0.30000000000000004\nc: out/x\n");
}

TEST(what_is_written_reads_back_the_same) {
    const char *yaml =
        "a: 'true'\nb: '1e-3'\nc: \\${x}\nd: \\\\\\${x}\ne: 2.0\nf: ''\ng: 'x: y'\nh: []\ni: -.inf\n";
    assert_becomes(yaml, NULL, yaml);
    assert_string_equal(ls_node_child(root, "c")->text, "${x}");
    assert_string_equal(ls_node_child(root, "d")->text, "\\${x}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_follow_omegaconf),
        cmocka_unit_test(nodes_know_their_line_and_path),
        cmocka_unit_test(own_keys_win_over_merged_ones_and_earlier_merges_over_later),
        cmocka_unit_test(what_editors_and_copying_leave_is_named),
        cmocka_unit_test(faulty_yaml_is_refused_with_its_line),
        cmocka_unit_test(growth_is_bounded),
        cmocka_unit_test(overrides_follow_hydra),
        cmocka_unit_test(faulty_overrides_are_refused),
        cmocka_unit_test(interpolations_reach_values_subtrees_and_neighbours),
        cmocka_unit_test(resolvers_nest),
        cmocka_unit_test(faulty_interpolations_are_refused),
        cmocka_unit_test(late_values_are_pending_until_given),
        cmocka_unit_test(what_is_written_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
