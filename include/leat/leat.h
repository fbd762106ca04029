/** The whole public API of leat. Start with topology.h. */
#ifndef LEAT_LEAT_H
#define LEAT_LEAT_H

#include <leat/api.h>
#include <leat/arena.h>
#include <leat/avro.h>
#include <leat/avro_schema.h>
#include <leat/bytes.h>
#include <leat/client.h>
#include <leat/describe.h>
#include <leat/driver.h>
#include <leat/dump.h>
#include <leat/erasure.h>
#include <leat/error.h>
#include <leat/global.h>
#include <leat/import.h>
#include <leat/job.h>
#include <leat/join.h>
#include <leat/json.h>
#include <leat/lake.h>
#include <leat/lake_reader.h>
#include <leat/lake_source.h>
#include <leat/log.h>
#include <leat/main.h>
#include <leat/node.h>
#include <leat/objects.h>
#include <leat/partitioner.h>
#include <leat/policy.h>
#include <leat/processor.h>
#include <leat/producer.h>
#include <leat/protobuf.h>
#include <leat/query.h>
#include <leat/record.h>
#include <leat/registry.h>
#include <leat/serde.h>
#include <leat/server.h>
#include <leat/settings.h>
#include <leat/store.h>
#include <leat/stream.h>
#include <leat/table.h>
#include <leat/timer.h>
#include <leat/topology.h>
#include <leat/two_phase.h>
#include <leat/window.h>

#endif
