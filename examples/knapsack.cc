// Branch and bound. Each task is a partial choice of items. Its children are the next choices, the
// most promising go first, and a shared value holds the best full choice so far.
#include <array>
#include <iostream>
#include <lull/mpi.hpp>

namespace {

struct Item {
  int weight;
  int value;
};
constexpr int kCapacity = 750;
// By falling value for their weight.
constexpr std::array<Item, 15> kItems = {{{110, 220},
                                          {70, 139},
                                          {120, 238},
                                          {77, 152},
                                          {98, 192},
                                          {90, 175},
                                          {113, 219},
                                          {82, 158},
                                          {73, 140},
                                          {118, 225},
                                          {94, 178},
                                          {106, 199},
                                          {80, 149},
                                          {115, 213},
                                          {87, 160}}};

struct Node {
  size_t next = 0;  // the item to decide on
  int weight = 0;
  int value = 0;

  // No full choice that starts like this one is worth more.
  double Bound() const {
    if (next == kItems.size()) return value;
    return value +
           (kCapacity - weight) * static_cast<double>(kItems[next].value) / kItems[next].weight;
  }
};

// What it submits and changes takes effect with the task's finish, so a retry repeats nothing.
void Expand(lull::Client& client, const Node& node) {
  const double best = client.Get("best");
  if (node.value > best) client.Max("best", node.value);
  if (node.next == kItems.size()) return;
  const Item item = kItems[node.next];
  for (const Node child : {Node{node.next + 1, node.weight + item.weight, node.value + item.value},
                           Node{node.next + 1, node.weight, node.value}}) {
    if (child.weight <= kCapacity && child.Bound() > best) {
      client.Submit("nodes", child, {.priority = child.Bound()});
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull::Client client = lull::Attach(MPI_COMM_WORLD);

  if (rank == 0) client.Submit("nodes", Node{});
  client.Work("nodes", [&](const lull::Task& task) { Expand(client, task.As<Node>()); });

  for (const lull::Result result : client.Results("nodes")) {
    if (!result.done()) throw std::runtime_error(std::string(result.reason()));
  }
  if (rank == 0) std::cout << "best value " << client.Get("best") << '\n';
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << "knapsack: " << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
