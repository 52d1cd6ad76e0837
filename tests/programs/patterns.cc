// Random, valid communication in plain MPI:  patterns SEED STEPS THREADS
//
// All ranks draw the same steps and play their own part in that order, so nothing can deadlock.
// Each prints a digest of every bit, status and error code that it received.
// SIMPLE_RECEIVES leaves out MPI_Mprobe and truncation, on which some MPIs hang or abort.
#include <mpi.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

namespace {

class Player {
 public:
  // Collective, since it makes its own communicators.
  explicit Player(uint64_t seed) : shared_(seed) {
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank_);
    own_.seed(seed * 1000 + world_rank_);
    for (MPI_Comm& comm : comms_) {
      const int groups = &comm == comms_.data() ? 1 : Draw(2) + 1;
      MPI_Comm_split(MPI_COMM_WORLD, world_rank_ % groups, static_cast<int>(own_() % 100), &comm);
      MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
  }

  size_t Play(int steps) {
    for (tag_ = 0; tag_ < steps; ++tag_) {
      comm_ = comms_[Draw(static_cast<int>(comms_.size()))];
      MPI_Comm_rank(comm_, &rank_);
      MPI_Comm_size(comm_, &size_);
      count_ = static_cast<int>(std::exp2(Draw(Draw(8) == 0 ? 190 : 120) / 10.0));
      const int kind = Draw(16);
      const int from = Draw(size_);
      const int to = Draw(size_);
      const int mode = Draw(60);
      Dawdle();
      if (kind < 8) {
        if (from != to && rank_ == from) Send(to, mode % 4);
        if (from != to && rank_ == to) Receive(from, mode % 5, mode % 3);
      } else {
        Collective(kind - 8, from);
      }
      if (pending_.size() > own_() % 8) Complete(mode % 4);
    }
    while (!pending_.empty()) Complete(0);
    return digest_;
  }

 private:
  int Draw(int bound) { return static_cast<int>(shared_() % bound); }

  void Dawdle() {
    if (own_() % 12 == 0) std::this_thread::sleep_for(std::chrono::microseconds(1 << own_() % 14));
  }

  // Values of many magnitudes, so that the order of a sum shows in its bits.
  std::vector<double> Values(int count) {
    std::vector<double> values(count);
    double value = std::ldexp(static_cast<double>(own_()), static_cast<int>(own_() % 30));
    for (double& each : values) each = value *= -1.0000001;
    return values;
  }

  // A sum, so that the order of completion does not matter.
  void Note(const std::vector<double>& values, int a = 0, int b = 0, int c = 0) {
    digest_ += std::hash<std::string_view>()(
                   {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)}) *
               (1 + 2 * (a + 1000 * (b + size_t{1000} * c)));
  }

  MPI_Request* Pend(std::vector<double> buffer) {
    buffers_.push_back(std::move(buffer));
    return &pending_.emplace_back();
  }

  void Send(int to, int mode) {
    std::vector<double> values = Values(count_);
    const double* data = values.data();
    if (mode == 0) MPI_Send(data, count_, MPI_DOUBLE, to, tag_, comm_);
    if (mode == 1) MPI_Ssend(data, count_, MPI_DOUBLE, to, tag_, comm_);
    if (mode < 2) return;
    (mode == 2 ? MPI_Isend : MPI_Issend)(data, count_, MPI_DOUBLE, to, tag_, comm_,
                                         Pend(std::move(values)));
  }

  void Receive(int from, int mode, int wildcard) {
    std::vector<double> room(count_);
    double* data = room.data();
    const int tag = wildcard == 1 ? MPI_ANY_TAG : tag_;
    if (wildcard == 2) from = MPI_ANY_SOURCE;
    if (std::getenv("SIMPLE_RECEIVES") != nullptr && mode < 3) mode = 0;
    MPI_Status status;
    int code = 0;
    if (mode == 0) {
      MPI_Irecv(data, count_, MPI_DOUBLE, from, tag, comm_, Pend(std::move(room)));
      return;
    }
    if (mode == 1) {
      MPI_Message message;
      MPI_Mprobe(from, tag, comm_, &message, &status);
      code = MPI_Mrecv(data, count_, MPI_DOUBLE, &message, &status);
    } else if (mode == 2 && count_ > 1 && count_ < 100) {
      MPI_Error_class(MPI_Recv(data, 1, MPI_DOUBLE, from, tag, comm_, &status),
                      &code);  // too short
    } else {
      if (mode == 3) MPI_Probe(from, tag, comm_, &status);
      code = MPI_Recv(data, count_, MPI_DOUBLE, from, tag, comm_, &status);
    }
    Note(room, code, status.MPI_SOURCE, status.MPI_TAG);
  }

  void Collective(int kind, int root) {
    const int n = count_ / size_ + 1;
    std::vector<double> in = Values(n * size_);
    std::vector<double> out(in.size());
    MPI_Datatype type = MPI_DOUBLE;
    if (kind == 0) MPI_Bcast(in.data(), n, type, root, comm_);
    if (kind == 1) MPI_Reduce(in.data(), out.data(), n, type, MPI_SUM, root, comm_);
    if (kind == 2) MPI_Allreduce(in.data(), out.data(), n, type, MPI_SUM, comm_);
    if (kind == 3) MPI_Alltoall(in.data(), n, type, out.data(), n, type, comm_);
    if (kind == 4) MPI_Gather(in.data(), n, type, out.data(), n, type, root, comm_);
    if (kind == 5) MPI_Scan(in.data(), out.data(), n, type, MPI_SUM, comm_);
    if (kind == 6) MPI_Reduce_scatter_block(in.data(), out.data(), n, type, MPI_SUM, comm_);
    Note(in);
    Note(out);
    double* data = in.data();
    if (kind == 7) MPI_Ibcast(data, n, type, root, comm_, Pend(std::move(in)));
  }

  void Complete(int mode) {
    const int count = static_cast<int>(pending_.size());
    std::vector<int> indexes(count);
    int done = 0;
    if (mode == 1) MPI_Waitany(count, pending_.data(), &done, MPI_STATUS_IGNORE);
    if (mode == 2) MPI_Waitsome(count, pending_.data(), &done, indexes.data(), MPI_STATUSES_IGNORE);
    if (mode == 3) MPI_Testall(count, pending_.data(), &done, MPI_STATUSES_IGNORE);
    if (mode != 0) return;
    MPI_Waitall(count, pending_.data(), MPI_STATUSES_IGNORE);
    for (const auto& buffer : buffers_) Note(buffer);
    buffers_.clear();
    pending_.clear();
  }

  std::mt19937_64 shared_;
  std::mt19937_64 own_;
  std::vector<MPI_Comm> comms_ = std::vector<MPI_Comm>(3);
  std::vector<MPI_Request> pending_;
  std::vector<std::vector<double>> buffers_;
  size_t digest_ = 0;
  int world_rank_ = 0;
  MPI_Comm comm_{};  // these describe the current step
  int rank_ = 0;
  int size_ = 0;
  int count_ = 0;
  int tag_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const int threads = std::stoi(argv[3]);
  int given = 0;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &given);
  std::vector<Player> players;
  players.reserve(threads);
  for (int i = 0; i < threads; ++i) players.emplace_back(std::stoull(argv[1]) * 10 + i);
  {
    std::vector<std::jthread> playing;
    playing.reserve(threads);
    for (Player& player : players) {
      playing.emplace_back([&] { std::printf("%016zx\n", player.Play(std::stoi(argv[2]))); });
    }
  }
  MPI_Finalize();
}
