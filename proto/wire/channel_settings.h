// How both ends set up gRPC.
#pragma once

#include <grpc/grpc.h>

#include <array>
#include <climits>
#include <utility>

namespace lull {

inline constexpr auto kChannelSettings = std::to_array<std::pair<const char*, int>>({
    // By default a server pings after two hours of silence, and hangs up on a member that is too
    // busy to answer. The kernel tells us of a death. INT_MAX means never.
    {GRPC_ARG_KEEPALIVE_TIME_MS, INT_MAX},
    // Newer versions also limit the wait for a peer's settings, and for the daemon to take a call.
    {"grpc.http2.settings_timeout", INT_MAX},
    {"grpc.server_max_unrequested_time_in_server", INT_MAX},
    // A client with a keepalive of its own would be dropped for pinging too often.
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    // Bandwidth probing sends pings and sets timers. Fixed, wide windows serve a local socket.
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
});

}  // namespace lull
