#include <stdio.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/setting_rules.h"
#include "base/settings.h"
#include "tests/unit/base/support.h"

static leat_settings *settings;

static void set_up(void)
{
    clearenv();
    setenv("HOME", "/home/ada", 1);
    settings = leat_settings_new();
}

static void tear_down(void)
{
    leat_settings_free(settings);
    remove_folder();
}

TestSuite(settings, .init = set_up, .fini = tear_down);

static void assert_value(const char *key, const char *expected)
{
    assert_text(leat_text(leat_settings_get(settings, key)), expected);
}

static void assert_refused(leat_error *error, const char *part)
{
    cr_assert_null(strstr(leat_error_message(error), "hunter2"), "%s", leat_error_message(error));
    assert_error(error, LEAT_ERR_SETTING, part);
}

Test(settings, defaults_pass_their_own_checks)
{
    for (const leat__setting_rule *rule = leat__setting_rules; rule->key; rule++)
        assert_ok(leat_settings_set(settings, rule->key, leat_settings_get(settings, rule->key)));
    assert_value("application.id", NULL);
    assert_value("state.dir", "/home/ada/.local/state/leat");
    cr_assert_eq(leat_settings_get_int(settings, "replication.factor"), -1);
    cr_assert_geq(leat_settings_get_int(settings, "threads"), 1);
    cr_assert_geq(leat_settings_get_int(settings, "memory.bytes"), 64 << 20);

    leat_settings_free(settings);
    setenv("XDG_STATE_HOME", "/state", 1);
    settings = leat_settings_new();
    assert_value("state.dir", "/state/leat");
}

Test(settings, the_manual_lists_every_key_with_its_default)
{
    static char manual[65536];
    FILE *file = fopen(LEAT_SOURCE_DIR "/docs/settings.md", "re");
    cr_assert_not_null(file);
    cr_assert_gt(fread(manual, 1, sizeof manual - 1, file), 0);
    fclose(file);
    for (const leat__setting_rule *rule = leat__setting_rules; rule->key; rule++) {
        char row[200];
        if (rule->fallback && *rule->fallback)
            snprintf(row, sizeof row, "| `%s` | `%s` |", rule->key, rule->fallback);
        else
            snprintf(row, sizeof row, "| `%s` |", rule->key);
        cr_expect_not_null(strstr(manual, row), "docs/settings.md lacks %s", row);
    }
}

Test(settings, good_values_are_kept)
{
    static const char *const cases[][3] = {
        {"log.level", "DEBUG", "debug"},
        {"state.dir", "~/data", "/home/ada/data"},
        {"rack", "", NULL},
        {"threads", "256", "256"},
        {"http.listen", "[::1]:0", "[::1]:0"},
        {"http.advertise", "https://a.example/leat", "https://a.example/leat"},
        {"http.advertise", "node-1:80", "node-1:80"},
        {"bootstrap.servers", "SSL://a:1, [::1]:2,b", "SSL://a:1, [::1]:2,b"},
        {"start.accept", "new-input , Deleted-Input", "new-input , deleted-input"},
        {"log.level", NULL, "info"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(leat_settings_set(settings, cases[i][0], cases[i][1]));
        assert_value(cases[i][0], cases[i][2]);
    }
    cr_assert(leat__settings_has(settings, "start.accept", "deleted-input"));
    cr_assert_not(leat__settings_has(settings, "start.accept", "new"));

    const char *const sizes[] = {"1536M", "1536 mb", "1.5G", "1.50GiB", "1572864Ki", "1610612736"};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        assert_ok(leat_settings_set(settings, "memory.bytes", sizes[i]));
        cr_assert_eq(leat_settings_get_int(settings, "memory.bytes"), 1536 << 20);
    }
}

Test(settings, bad_values_and_keys_get_advice)
{
    static const char *const cases[][3] = {
        {"threads", "0", "threads: '0' is out of range. To fix: give a number from 1 to 256"},
        {"threads", "", "empty"},
        {"commit.interval.ms", "1,000", "not a whole number"},
        {"commit.interval.ms", "99999999999999999999", "from 1 to"},
        {"replication.factor", "0", "-1, or"},
        {"memory.bytes", "512", "from 32M"},
        {"memory.bytes", "1,5G", "not a size"},
        {"memory.bytes", "9999999999T", "not a size"},
        {"application.id", "../x", "not a valid name"},
        {"rack", "a # east", "comment"},
        {"state.dir", "c:\temp", "control character"},
        {"http.listen", "7070", "127.0.0.1:7070"},
        {"http.listen", "::1:7070", "[::1]:7070"},
        {"http.listen", "a:65536", "not a host and port"},
        {"http.advertise", "http://a/\r\nX: y", "not a URL"},
        {"bootstrap.servers", "me:hunter2@a:1", "not a list of brokers"},
        {"bootstrap.servers", "a:1;b:2", "not a list of brokers"},
        {"on.bad.record", "park, stop", "use one of dead-letter, park, stop"},
        {"start.accept", "new-input,all", "unknown choice"},
        {"thraeds", "1", "unknown setting 'thraeds'. To fix: did you mean 'threads'?"},
        {"STATE_DIR", "1", "'state.dir'"},
        {"memory", "1", "'memory.bytes'"},
        {"num.stream.threads", "1", "mean 'threads'"},
        {"num.standby.replicas", "1", "mean 'standby.replicas'"},
        {"application.server", "1", "'http.advertise'"},
        {"processing.guarantee", "1", "always exactly once"},
        {"security.protocol", "1", "'kafka.security.protocol'"},
        {"producer.linger.ms", "1", "'kafka.linger.ms'"},
        {"sasl.password", "hunter2", "'kafka.sasl.password'"},
        {"kafka.sasl.password:hunter2", "", "'kafka.sasl.password...'"},
        {"kafka.", "1", "unknown setting"},
        {"zzzzzz", "1", "'settings' subcommand"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(leat_settings_set(settings, cases[i][0], cases[i][1]), cases[i][2]);
    assert_value("commit.interval.ms", "100");
}

static leat_error *check_colour(const char *value, void *only)
{
    return strcmp(value, only) ? leat_error_new(LEAT_ERR_ARGUMENT, "wrong colour") : NULL;
}

Test(settings, applications_define_their_own)
{
    const leat_setting *colour =
        LEAT_SETTING(.key = "shop.door-colour", .check = check_colour, .user = "red");
    assert_ok(leat_settings_define(settings, colour));
    assert_refused(leat_settings_define(settings, colour), "exists");
    assert_refused(leat_settings_define(settings, LEAT_SETTING(.key = "A b")), "lower-case");
    assert_refused(leat_settings_define(settings, LEAT_SETTING(.key = "node.hue")),
                   "the first none");
    assert_ok(leat_settings_define(settings, LEAT_SETTING(.key = "nodes.hue")));
    assert_refused(leat_settings_set(settings, "shop.door-colour", "blue"), "colour: wrong colour");
    assert_refused(leat_settings_set(settings, "shop.door-color", "red"), "'shop.door-colour'?");
    assert_ok(
        leat__settings_read_variables(settings, (char *[]){"LEAT_SHOP_DOOR_COLOUR=red", NULL}));
    assert_value("shop.door-colour", "red");
}

Test(settings, listing_hides_secrets_but_librdkafka_gets_them)
{
    assert_ok(leat_settings_set(settings, "kafka.sasl.password", "hunter2"));
    assert_ok(leat_settings_set(settings, "kafka.ssl.key.pem", "hunter2"));
    assert_ok(leat_settings_set(settings, "kafka.linger.ms", "5"));
    assert_ok(leat_settings_define(
        settings, LEAT_SETTING(.key = "shop.url", .fallback = "db://me:hunter2@host")));

    leat_buf all = {0};
    const char *key, *value, *help;
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &key, &value, &help);)
        leat_buf_printf(&all, "%s=%s;%.0s", key, value ? value : "", help);
    cr_assert(all.data && !strstr(all.data, "hunter2") && strstr(all.data, ";capacity=1;") &&
              strstr(all.data, "password=(hidden);") && strstr(all.data, "kafka.linger.ms=5;"));

    leat_buf_clear(&all);
    assert_ok(leat_settings_set(settings, "kafka.ssl.key.pem", NULL));
    for (size_t cursor = 0; leat__settings_next_kafka(settings, &cursor, &key, &value);)
        leat_buf_printf(&all, "%s=%s;", key, value);
    assert_text(leat_buf_bytes(&all), "sasl.password=hunter2;linger.ms=5;");
    leat_buf_free(&all);
}

Test(settings, variables_map_to_keys)
{
    char *variables[] = {"LEAT_STATE_DIR=/data",
                         "LEAT_KAFKA_SASL_PASSWORD=a=b",
                         "LEAT_KAFKA_LOG__LEVEL=7",
                         "LEATHER=1",
                         "LEAT_SERVICE_HOST=10.0.0.1",
                         "LEAT_KAFKA_SERVICE_PORT_TLS=1",
                         "LEAT_PORT=tcp://10.0.0.1:80",
                         "LEAT_KAFKA_PORT_9092_TCP_PROTO=tcp",
                         "LEAT_BIN=x",
                         "LEAT_CACHE_DIR=x",
                         "LEAT_TEST_A=x",
                         NULL};
    assert_ok(leat__settings_read_variables(settings, variables));
    assert_value("state.dir", "/data");
    assert_value("kafka.sasl.password", "a=b");
    assert_value("kafka.log_level", "7");
    assert_value("kafka.service.port.tls", NULL);

    static char *const wrong[][2] = {
        {"LEAT_THREAD=2",
         "LEAT_THREAD: no setting has this name. To fix: did you mean 'LEAT_THREADS'"},
        {"LEAT_THREADS=many", "the variable LEAT_THREADS: threads: 'many'"},
        {"LEAT_SASL_PASSWORD=hunter2", "'LEAT_KAFKA_SASL_PASSWORD'"},
        {"LEAT_HTTP_PORT=8080", "'LEAT_HTTP_LISTEN'"},
    };
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_refused(leat__settings_read_variables(settings, (char *[]){wrong[i][0], NULL}),
                       wrong[i][1]);
}

Test(settings, flags_beat_variables_which_beat_files)
{
    make_folder();
    char *path = (char *)write_file("a.properties", LEAT_LITERAL("threads=1\ncapacity=1\nrack=r"));
    setenv("LEAT_THREADS", "2", 1);
    setenv("LEAT_CAPACITY", "2", 1);
    char *argv[] = {"--set",    "threads=3", "load",  "--config", path, "--set=log.level=error",
                    "--settle", "--",        "--set", NULL};
    int argc = (int)COUNT(argv) - 1;
    assert_ok(leat_settings_read_arguments(settings, &argc, argv));
    assert_value("threads", "3");
    assert_value("capacity", "2");
    assert_value("rack", "r");
    assert_value("log.level", "error");
    cr_assert(argc == 4 && !argv[4]);
    cr_assert(!strcmp(argv[0], "load") && !strcmp(argv[1], "--settle") &&
              !strcmp(argv[3], "--set"));
}

Test(settings, wrong_flags_are_named)
{
    static char *const cases[][3] = {
        {"run", "--set", "--set needs a value"},
        {"--config", "--set=a=b", "--config needs a value"},
        {"--set", "kafka.sasl.password:hunter2", "KEY=VALUE"},
        {"--set", "threads=x", "--set: threads: 'x'"},
        {"--config", "/no/such/file", "cannot read /no/such/file: No such file"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *argv[] = {cases[i][0], cases[i][1]};
        int argc = 2;
        assert_refused(leat_settings_read_arguments(settings, &argc, argv), cases[i][2]);
        cr_assert_eq(argc, 2);
    }
}

Test(settings, each_failed_allocation_is_reported)
{
    make_folder();
    const char *path = write_file("a", LEAT_LITERAL("state.dir=~/a\nkafka.a=\\\n b\nshop.size=2"));
    bool failed = true;
    for (int count = 0; failed; count++) {
        leat_settings_free(settings);
        fail_allocation_after(count);
        settings = leat_settings_new();
        leat_error *error = leat_settings_define(settings, LEAT_SETTING(.key = "shop.size"));
        if (!error) error = leat_settings_read_file(settings, path);
        failed = allocation_failed();
        cr_assert_eq(leat_error_get_code(error), failed ? LEAT_ERR_NO_MEMORY : LEAT_OK);
        leat_error_free(error);
    }
    assert_value("kafka.a", "b");
}

Test(settings, control_groups_of_version_2_limit_the_machine)
{
    const char *root = make_folder();
    write_file("proc/self/cgroup", LEAT_LITERAL("0::/pods/one\n"));
    write_file("sys/fs/cgroup/pods/cpu.max", LEAT_LITERAL("250000 100000\n"));
    write_file("sys/fs/cgroup/pods/one/cpu.max", LEAT_LITERAL("max 100000\n"));
    write_file("sys/fs/cgroup/pods/memory.max", LEAT_LITERAL("max\n"));
    write_file("sys/fs/cgroup/pods/one/memory.max", LEAT_LITERAL("5000\n"));
    leat__machine machine = leat__machine_limit((leat__machine){64, 1 << 30}, root);
    cr_assert(machine.cores == 3 && machine.memory_bytes == 5000);
}

Test(settings, control_groups_of_version_1_limit_a_container)
{
    const char *root = make_folder();
    write_file("proc/self/cgroup", LEAT_LITERAL("5:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"));
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", LEAT_LITERAL("50000\n"));
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", LEAT_LITERAL("100000\n"));
    write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", LEAT_LITERAL("7000\n"));
    leat__machine machine = leat__machine_limit((leat__machine){64, 1 << 30}, root);
    cr_assert(machine.cores == 1 && machine.memory_bytes == 7000);
}
