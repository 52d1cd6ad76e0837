// A controller keeps a window of Monte Carlo tasks in flight, and stops the queue once its estimate
// of pi is good enough.
#include <cmath>
#include <cstdio>
#include <lull/mpi.hpp>
#include <random>

namespace {

constexpr int kWindow = 16;
constexpr int kDarts = 10'000;

int Hits(unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> unit;
  int hits = 0;
  for (int dart = 0; dart < kDarts; ++dart) {
    hits += std::hypot(unit(random), unit(random)) < 1 ? 1 : 0;
  }
  return hits;
}

void Control(lull::Client& client) {
  unsigned seed = 0;
  while (seed < kWindow) client.Submit("darts", seed++);
  double hits = 0;
  double darts = 0;
  for (const lull::Result result : client.Results("darts")) {
    hits += result.As<int>();
    darts += kDarts;
    const double share = hits / darts;
    if (4 * std::sqrt(share * (1 - share) / darts) < 0.001) break;
    client.Submit("darts", seed++);
  }
  client.Stop("darts");
  std::printf("pi is about %.2f\n", 4 * hits / darts);
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull::Client client = lull::Attach(MPI_COMM_WORLD);
  if (rank == 0) {
    Control(client);
  } else {
    client.Work("darts", [](const lull::Task& task) { return Hits(task.As<unsigned>()); });
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "window: %s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
