#include "lake/catalog/ddl.h"

#include "base/buf.h"
#include "lake/json.h"

static const struct {
    const char *hive, *spark;
} type_names[] = {
    [LEAT__COLUMN_BOOLEAN] = {"boolean", "boolean"},
    [LEAT__COLUMN_INT] = {"int", "integer"},
    [LEAT__COLUMN_LONG] = {"bigint", "long"},
    [LEAT__COLUMN_FLOAT] = {"float", "float"},
    [LEAT__COLUMN_DOUBLE] = {"double", "double"},
    [LEAT__COLUMN_STRING] = {"string", "string"},
    [LEAT__COLUMN_BYTES] = {"binary", "binary"},
    [LEAT__COLUMN_DECIMAL] = {"decimal", "decimal"},
    [LEAT__COLUMN_DATE] = {"date", "date"},
    [LEAT__COLUMN_TIMESTAMP] = {"timestamp", "timestamp"},
    [LEAT__COLUMN_STRUCT] = {"struct", "struct"},
    [LEAT__COLUMN_LIST] = {"array", "array"},
    [LEAT__COLUMN_MAP] = {"map", "map"},
};

void leat__put_hive_type(leat_buf *out, const leat__column *column)
{
    leat_buf_printf(out, "%s", type_names[column->kind].hive);
    if (column->kind == LEAT__COLUMN_DECIMAL)
        leat_buf_printf(out, "(%d,%d)", column->precision, column->scale);
    for (size_t i = 0; i < column->child_count; i++) {
        leat__buf_put(out, i ? ',' : '<');
        if (column->kind == LEAT__COLUMN_STRUCT)
            leat_buf_printf(out, "`%s`:", column->children[i].name);
        leat__put_hive_type(out, &column->children[i]);
    }
    if (column->child_count) leat__buf_put(out, '>');
}

void leat__put_spark_type(leat_buf *out, const char *name, const leat__column *column)
{
    const char *type = type_names[column->kind].spark;
    const leat__column *children = column->children;
    if (column->kind == LEAT__COLUMN_DECIMAL)
        type =
            leat_arena_printf(out->arena, "%s(%d,%d)", type, column->precision, column->scale).data;
    if (!column->child_count) {
        leat__json_put_text(out, name, type);
        return;
    }
    leat_json_begin_object(out, name);
    leat__json_put_text(out, "type", type);
    if (column->kind == LEAT__COLUMN_LIST) {
        leat__put_spark_type(out, "elementType", &children[0]);
        leat_json_put_bool(out, "containsNull", children[0].nullable);
    } else if (column->kind == LEAT__COLUMN_MAP) {
        leat__put_spark_type(out, "keyType", &children[0]);
        leat__put_spark_type(out, "valueType", &children[1]);
        leat_json_put_bool(out, "valueContainsNull", children[1].nullable);
    } else {
        leat_json_begin_array(out, "fields");
        for (size_t i = 0; i < column->child_count; i++) {
            leat_json_begin_object(out, NULL);
            leat__json_put_text(out, "name", children[i].name);
            leat__put_spark_type(out, "type", &children[i]);
            leat_json_put_bool(out, "nullable", children[i].nullable);
            leat_json_put_raw(out, "metadata", LEAT_LITERAL("{}"));
            leat_json_end_object(out);
        }
        leat_json_end_array(out);
    }
    leat_json_end_object(out);
}
