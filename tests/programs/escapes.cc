// An error handler leaves rank 1's call, by "throw" or by "longjmp". Its later calls must sleep if
// they block, and only then.
#include <sys/resource.h>

#include <array>
#include <csetjmp>
#include <string>

#include "asleep.h"

namespace {

bool throws;
std::jmp_buf target;

void Escape(MPI_Comm* /*comm*/, int* /*code*/, ...) {
  if (throws) throw 0;
  std::longjmp(target, 1);
}

// The message is too long, so the error comes only after a sleep.
bool ReceiveFails() {
  if (setjmp(target) != 0) return true;
  try {
    int room = 0;
    MPI_Recv(&room, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return false;
  } catch (int) {
    return true;
  }
}

[[gnu::noinline]] void OverwriteStack() {
  std::array<volatile char, 1 << 16> bytes;
  for (volatile char& byte : bytes) byte = 0x5a;
}

long Sleeps() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  throws = argv[1] == std::string("throw");
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::array<int, 2> message{getpid()};
  MPI_Bcast(message.data(), 1, MPI_INT, 1, MPI_COMM_WORLD);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(Escape, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  if (rank == 0) {
    await_sleep(message[0], "the first receive");
    MPI_Send(message.data(), 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    await_sleep(message[0], "a barrier after the error");
  } else {
    const bool failed = ReceiveFails();
    OverwriteStack();
    const long before = Sleeps();
    for (int polls = 0, found = 0; polls < 2000; ++polls) {
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    printf("failed %d, polls slept %d\n", failed ? 1 : 0, Sleeps() - before > 10 ? 1 : 0);
    MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
