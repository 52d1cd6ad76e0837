// Every way in which a rank waits, in plain MPI. In each, one rank holds back until all the others
// sleep. With the argument "threads" it asks for MPI_THREAD_MULTIPLE.
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "asleep.h"

namespace {

int rank;
int size;
std::vector<int> pids;
MPI_Comm world;
std::vector<double> in(1 << 17);
std::vector<double> out(1 << 20);

void All(const char* name, const std::function<void()>& call) {
  for (const int late : {0, size - 1}) {
    for (int other = 0; other < size && rank == late; ++other) {
      if (other != late) await_sleep(pids[other], name);
    }
    call();
    MPI_Barrier(world);
  }
  if (rank == 0) printf("%s\n", name);
}

// For the first rank and the last.
void Pair(const char* name, const std::function<void()>& first,
          const std::function<void()>& second) {
  All(name, [&] {
    if (rank == 0) first();
    if (rank == size - 1) second();
  });
}

void PointToPoint(int count) {
  const int last = size - 1;
  MPI_Request request;
  int index = 0;
  int position = 0;
  const auto send = [&] { MPI_Send(in.data(), count, MPI_DOUBLE, 0, 0, world); };
  const auto receive = [&] {
    MPI_Recv(out.data(), count, MPI_DOUBLE, last, 0, world, MPI_STATUS_IGNORE);
  };
  const auto post = [&] {
    MPI_Irecv(out.data(), count, MPI_DOUBLE, last, 0, world, &request);
    return &request;
  };
  const auto wait = [&] { MPI_Wait(&request, MPI_STATUS_IGNORE); };
  Pair("Recv", receive, send);
  Pair("Ssend", receive, [&] { MPI_Ssend(in.data(), count, MPI_DOUBLE, 0, 0, world); });
  Pair("Issend", receive,
       [&] { MPI_Issend(in.data(), count, MPI_DOUBLE, 0, 0, world, &request), wait(); });
  Pair("Bsend", receive, [&] {
    void* buffer = out.data();
    int bytes = static_cast<int>(out.size());
    MPI_Buffer_attach(buffer, 2 * bytes);
    MPI_Bsend(in.data(), count, MPI_DOUBLE, 0, 0, world);
    MPI_Buffer_detach(&buffer, &bytes);
  });
  Pair(
      "Probe", [&] { MPI_Probe(last, 0, world, MPI_STATUS_IGNORE), receive(); }, send);
  Pair(
      "Mprobe",
      [&] {
        MPI_Message message;
        MPI_Mprobe(MPI_ANY_SOURCE, 0, world, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(out.data(), count, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
      },
      send);
  Pair(
      "Wait", [&] { post(), wait(); }, send);
  Pair(
      "Waitall", [&] { MPI_Waitall(1, post(), MPI_STATUSES_IGNORE); }, send);
  Pair(
      "Waitany", [&] { MPI_Waitany(1, post(), &index, MPI_STATUS_IGNORE); }, send);
  Pair(
      "Waitsome", [&] { MPI_Waitsome(1, post(), &index, &position, MPI_STATUSES_IGNORE); }, send);
  All("persistent", [&] {
    if (rank == 0) MPI_Recv_init(out.data(), count, MPI_DOUBLE, last, 0, world, &request);
    if (rank == last) MPI_Ssend_init(in.data(), count, MPI_DOUBLE, 0, 0, world, &request);
    if (rank == 0 || rank == last) MPI_Start(&request), wait(), MPI_Request_free(&request);
  });
  All("Sendrecv", [&] {
    MPI_Sendrecv(in.data(), count, MPI_DOUBLE, (rank + 1) % size, 0, out.data(), count, MPI_DOUBLE,
                 MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
  });
}

void Collectives(int n, MPI_Comm comm) {
  const std::vector<int> counts(size, n);
  std::vector<int> places(size);
  std::exclusive_scan(counts.begin(), counts.end(), places.begin(), 0);
  double* a = in.data();
  double* b = out.data();
  const int* c = counts.data();
  const int* p = places.data();
  MPI_Datatype t = MPI_DOUBLE;
  All("Barrier", [&] { MPI_Barrier(comm); });
  All("Bcast", [&] { MPI_Bcast(a, n, t, 0, comm); });
  All("Reduce", [&] { MPI_Reduce(a, b, n, t, MPI_SUM, 0, comm); });
  All("Allreduce", [&] { MPI_Allreduce(a, b, n, t, MPI_SUM, comm); });
  All("Gather", [&] { MPI_Gather(a, n, t, b, n, t, 0, comm); });
  All("Gatherv", [&] { MPI_Gatherv(a, n, t, b, c, p, t, 0, comm); });
  All("Scatter", [&] { MPI_Scatter(a, n, t, b, n, t, 0, comm); });
  All("Scatterv", [&] { MPI_Scatterv(a, c, p, t, b, n, t, 0, comm); });
  All("Allgather", [&] { MPI_Allgather(a, n, t, b, n, t, comm); });
  All("Allgatherv", [&] { MPI_Allgatherv(a, n, t, b, c, p, t, comm); });
  All("Alltoall", [&] { MPI_Alltoall(a, n, t, b, n, t, comm); });
  All("Alltoallv", [&] { MPI_Alltoallv(a, c, p, t, b, c, p, t, comm); });
  All("Reduce_scatter", [&] { MPI_Reduce_scatter(a, b, c, t, MPI_SUM, comm); });
  All("Reduce_scatter_block", [&] { MPI_Reduce_scatter_block(a, b, n, t, MPI_SUM, comm); });
  All("Scan", [&] { MPI_Scan(a, b, n, t, MPI_SUM, comm); });
  All("Exscan", [&] { MPI_Exscan(a, b, n, t, MPI_SUM, comm); });
  All("Neighbor_alltoall", [&] { MPI_Neighbor_alltoall(a, n, t, b, n, t, comm); });
  All("Iallreduce", [&] {
    MPI_Request request;
    MPI_Iallreduce(a, b, n, t, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
}

void CommunicatorsAndWindows() {
  MPI_Comm half;
  MPI_Comm made;
  MPI_Group group;
  MPI_Comm_group(world, &group);
  All("Comm_dup", [&] { MPI_Comm_dup(world, &made); });
  All("Comm_create", [&] { MPI_Comm_create(world, group, &made); });
  All("Comm_create_group", [&] { MPI_Comm_create_group(world, group, 0, &made); });
  All("Comm_split", [&] { MPI_Comm_split(world, rank % 2, rank, &half); });
  All("Intercomm_create", [&] { MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 0, &made); });
  All("Allreduce between groups",
      [&] { MPI_Allreduce(in.data(), out.data(), 1, MPI_DOUBLE, MPI_SUM, made); });
  All("Intercomm_merge", [&] { MPI_Intercomm_merge(made, rank % 2, &half); });

  MPI_File file;
  const std::string path = "/tmp/lull-waits-" + std::to_string(pids[0]);
  MPI_File_open(world, path.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  All("File_set_view",
      [&] { MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL); });
  All("File_seek_shared", [&] { MPI_File_seek_shared(file, 0, MPI_SEEK_SET); });
  MPI_File_close(&file);

  MPI_Win window;
  void* base = nullptr;
  MPI_Win_allocate(64, 8, MPI_INFO_NULL, world, &base, &window);
  MPI_Win_fence(0, window);
  All("Win_fence", [&] {
    MPI_Put(in.data(), 1, MPI_DOUBLE, (rank + 1) % size, 0, 1, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
  });
  MPI_Win_free(&window);
}

}  // namespace

int main(int argc, char** argv) {
  int given = 0;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &given);
  world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  pids.resize(size);
  const int pid = getpid();
  MPI_Allgather(&pid, 1, MPI_INT, pids.data(), 1, MPI_INT, world);

  MPI_Comm ring;
  const int periodic = 1;
  All("Cart_create", [&] { MPI_Cart_create(world, 1, &size, &periodic, 0, &ring); });
  for (const int count : {1, 1 << 14}) {
    PointToPoint(count);
    Collectives(count, ring);
  }
  CommunicatorsAndWindows();
  if (rank == 0) await_sleep(pids[1], "Finalize");
  MPI_Finalize();
}
