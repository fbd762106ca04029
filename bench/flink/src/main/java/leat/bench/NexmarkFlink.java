package leat.bench;

import java.io.Serializable;
import java.time.Duration;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.functions.co.RichCoFlatMapFunction;
import org.apache.flink.streaming.api.functions.windowing.AllWindowFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The Nexmark queries in the DataStream API. A row is a key and a value of Nexmark's. */
final class NexmarkFlink {
    static final TypeInformation<Tuple2<Long, byte[]>> ROW =
            Types.TUPLE(Types.LONG, Types.PRIMITIVE_ARRAY(Types.BYTE));

    private static final Duration WINDOW = Duration.ofMillis(Nexmark.WINDOW_MS);
    private static final Duration HOP = Duration.ofMillis(Nexmark.HOP_MS);

    private interface Change extends UnaryOperator<byte[]>, Serializable {}

    private interface Add extends BinaryOperator<byte[]>, Serializable {}

    private NexmarkFlink() {}

    static DataStream<Tuple2<Long, byte[]>> query(
            String job, IntFunction<DataStream<Tuple2<Long, byte[]>>> inputs) {
        var first = inputs.apply(0);
        return switch (job) {
            case "nexmark-q1" -> select(first, Nexmark::inEuros);
            case "nexmark-q2" -> select(first, Nexmark::selected);
            case "nexmark-q3" -> q3(first, inputs.apply(1));
            case "nexmark-q5" -> q5(first);
            case "nexmark-q7" -> q7(first);
            case "nexmark-q8" -> q8(first, inputs.apply(1));
            default -> throw new IllegalArgumentException("there is no job " + job);
        };
    }

    private static DataStream<Tuple2<Long, byte[]>> q3(
            DataStream<Tuple2<Long, byte[]>> persons, DataStream<Tuple2<Long, byte[]>> auctions) {
        return keyed(select(persons, Nexmark::localSeller))
                .connect(keyed(select(auctions, Nexmark::localItem)))
                .flatMap(new LocalItems(), ROW);
    }

    private static DataStream<Tuple2<Long, byte[]>> q5(DataStream<Tuple2<Long, byte[]>> bids) {
        var counts =
                keyed(select(bids, Nexmark::oneBid))
                        .window(SlidingEventTimeWindows.of(WINDOW, HOP))
                        .reduce(reducer(Nexmark::addCounts));
        return leaders(counts, HOP, Nexmark::showCount);
    }

    private static DataStream<Tuple2<Long, byte[]>> q7(DataStream<Tuple2<Long, byte[]>> bids) {
        var highest =
                keyed(select(bids, Nexmark::pricedBid))
                        .window(TumblingEventTimeWindows.of(WINDOW))
                        .reduce(reducer(Nexmark::keepBest));
        return leaders(highest, WINDOW, Nexmark::showBid);
    }

    private static DataStream<Tuple2<Long, byte[]>> q8(
            DataStream<Tuple2<Long, byte[]>> persons, DataStream<Tuple2<Long, byte[]>> auctions) {
        WindowFunction<Tuple2<Long, byte[]>, Tuple2<Long, byte[]>, Long, TimeWindow> report =
                (person, window, rows, out) ->
                        emit(out, person, Nexmark.newSeller(only(rows), window.getStart()));
        return keyed(select(persons, Nexmark::joined).union(select(auctions, Nexmark::sold)))
                .window(TumblingEventTimeWindows.of(WINDOW))
                .reduce(reducer(Nexmark::combine), report, ROW);
    }

    /** A score is dated at the end of its window, so those of one window share a {@code step}. */
    private static DataStream<Tuple2<Long, byte[]>> leaders(
            DataStream<Tuple2<Long, byte[]>> scores, Duration step, Change show) {
        AllWindowFunction<Tuple2<Long, byte[]>, Tuple2<Long, byte[]>, TimeWindow> report =
                (window, best, out) ->
                        emit(out, window.getEnd() - Nexmark.WINDOW_MS, show.apply(only(best)));
        return scores.windowAll(TumblingEventTimeWindows.of(step))
                .reduce(reducer(Nexmark::keepBest), report, ROW);
    }

    private static DataStream<Tuple2<Long, byte[]>> select(
            DataStream<Tuple2<Long, byte[]>> rows, Change change) {
        FlatMapFunction<Tuple2<Long, byte[]>, Tuple2<Long, byte[]>> each =
                (row, out) -> emit(out, row.f0, change.apply(row.f1));
        return rows.flatMap(each, ROW);
    }

    private static KeyedStream<Tuple2<Long, byte[]>, Long> keyed(
            DataStream<Tuple2<Long, byte[]>> rows) {
        return rows.keyBy(row -> row.f0, Types.LONG);
    }

    private static ReduceFunction<Tuple2<Long, byte[]>> reducer(Add add) {
        return (row, next) -> Tuple2.of(row.f0, add.apply(row.f1, next.f1));
    }

    private static byte[] only(Iterable<Tuple2<Long, byte[]>> reduced) {
        return reduced.iterator().next().f1;
    }

    private static void emit(Collector<Tuple2<Long, byte[]>> out, Long key, byte[] value) {
        if (value != null) {
            out.collect(Tuple2.of(key, value));
        }
    }

    private static final class LocalItems
            extends RichCoFlatMapFunction<
                    Tuple2<Long, byte[]>, Tuple2<Long, byte[]>, Tuple2<Long, byte[]>> {
        private transient ValueState<byte[]> seller;
        private transient ValueState<byte[]> waiting;

        @Override
        public void open(OpenContext context) {
            var runtime = getRuntimeContext();
            seller = runtime.getState(new ValueStateDescriptor<>("sellers", byte[].class));
            waiting = runtime.getState(new ValueStateDescriptor<>("waiting", byte[].class));
        }

        @Override
        public void flatMap1(Tuple2<Long, byte[]> person, Collector<Tuple2<Long, byte[]>> out)
                throws Exception {
            seller.update(person.f1);
            byte[] ids = waiting.value();
            if (ids != null) {
                suggest(out, person.f0, person.f1, ids);
                waiting.clear();
            }
        }

        @Override
        public void flatMap2(Tuple2<Long, byte[]> item, Collector<Tuple2<Long, byte[]>> out)
                throws Exception {
            byte[] known = seller.value();
            if (known != null) {
                suggest(out, item.f0, known, item.f1);
            } else {
                waiting.update(Nexmark.concatenate(waiting.value(), item.f1));
            }
        }

        private static void suggest(
                Collector<Tuple2<Long, byte[]>> out, Long key, byte[] seller, byte[] ids) {
            for (byte[] json : Nexmark.suggestions(seller, ids)) {
                emit(out, key, json);
            }
        }
    }
}
