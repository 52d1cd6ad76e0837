// One server, any number of clients: rank 0 deals out serial numbers, and sleeps between requests.
#include <iostream>
#include <lull/mpi.hpp>

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull::Client client = lull::Attach(MPI_COMM_WORLD);

  if (rank == 0) {
    int dealt = 0;
    // The loop ends when every other rank has left.
    for (lull::Task request : client.Tasks("numbers")) {
      const int wanted = request.As<int>();
      request.Finish(dealt);
      dealt += wanted;
    }
    std::cout << "dealt " << dealt << " numbers\n";
  } else {
    const int first = client.Call("numbers", 10).As<int>();
    std::cout << "got " + std::to_string(first) + " to " + std::to_string(first + 9) + "\n";
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << "server: " << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
