/* Finds files that were installed with the running program, wherever the tree has been moved. */
#ifndef CLI_INSTALL_TREE_H
#define CLI_INSTALL_TREE_H

/* `relative` is such as "share/eptrace/sites". Returns a path to free, or NULL with errno set. */
char *install_tree__path(const char *relative);

#endif
