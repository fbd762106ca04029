package leat.bench;

import static io.netty.handler.codec.http.HttpVersion.HTTP_1_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.util.ResourceLeakDetector;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.streams.state.HostInfo;

/**
 * One caller's connection to the lookup server, on Netty. A key is read on the event loop, or else
 * fetched from its owner over a connection that is kept on the same loop, so no thread waits.
 */
final class Lookups extends SimpleChannelInboundHandler<HttpRequest> {
    private static final String ROUTE = "/v1/stores/counts/keys/";
    private static final int THREADS = 2;

    private final Counts counts;
    private final Map<HostInfo, ChannelFuture> owners = new HashMap<>();

    private Lookups(Counts counts) {
        this.counts = counts;
    }

    static void serve(Counts counts, HostInfo self) {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
        new ServerBootstrap()
                .group(new EpollEventLoopGroup(THREADS))
                .channel(EpollServerSocketChannel.class)
                .childHandler(
                        new ChannelInitializer<Channel>() {
                            @Override
                            protected void initChannel(Channel caller) {
                                caller.pipeline()
                                        .addLast(new HttpServerCodec(), new Lookups(counts));
                            }
                        })
                .bind(self.host(), self.port())
                .syncUninterruptibly();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext caller, HttpRequest request) {
        String path = new QueryStringDecoder(request.uri()).path();
        byte[] key = path.substring(ROUTE.length()).getBytes(US_ASCII);
        Counts.Place place = counts.placeOf(key);
        if (place == null) {
            answer(caller, HttpResponseStatus.SERVICE_UNAVAILABLE, Unpooled.EMPTY_BUFFER);
        } else if (place.store() == null) {
            forward(caller, place.owner(), request.uri());
        } else {
            Long count = place.store().get(key);
            answer(
                    caller,
                    count == null ? HttpResponseStatus.NOT_FOUND : HttpResponseStatus.OK,
                    ByteBufUtil.writeAscii(caller.alloc(), count + "\n"));
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext caller) {
        owners.values().forEach(connection -> connection.channel().close());
    }

    private static void answer(
            ChannelHandlerContext caller, HttpResponseStatus status, ByteBuf body) {
        FullHttpResponse response = new DefaultFullHttpResponse(HTTP_1_1, status, body);
        response.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
                .setInt(HttpHeaderNames.CONTENT_LENGTH, body.readableBytes());
        caller.writeAndFlush(response, caller.voidPromise());
    }

    private void forward(ChannelHandlerContext caller, HostInfo owner, String target) {
        FullHttpRequest request =
                new DefaultFullHttpRequest(HTTP_1_1, HttpMethod.GET, target, Unpooled.EMPTY_BUFFER);
        request.headers().set(HttpHeaderNames.HOST, owner.host());
        ChannelFuture connection = owners.computeIfAbsent(owner, host -> connect(caller, host));
        connection.addListener(connected -> connection.channel().writeAndFlush(request));
    }

    private static ChannelFuture connect(ChannelHandlerContext caller, HostInfo owner) {
        SimpleChannelInboundHandler<FullHttpResponse> relay =
                new SimpleChannelInboundHandler<>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext from, FullHttpResponse got) {
                        answer(caller, got.status(), got.content().retain());
                    }
                };
        return new Bootstrap()
                .group(caller.channel().eventLoop())
                .channel(EpollSocketChannel.class)
                .handler(
                        new ChannelInitializer<Channel>() {
                            @Override
                            protected void initChannel(Channel channel) {
                                channel.pipeline()
                                        .addLast(
                                                new HttpClientCodec(),
                                                new HttpObjectAggregator(1 << 16),
                                                relay);
                            }
                        })
                .connect(owner.host(), owner.port());
    }
}
