# Containers.

prepare_images() {
  :
}
