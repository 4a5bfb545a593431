package io.bucketwise.engine;

import org.apache.paimon.table.FileStoreTable;
import io.bucketwise.write.NewFiles;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.TaskContext;
/** Ties new files to the current task, which deletes them unless it succeeds. */
final class TaskFiles {
  private TaskFiles() {}

  static NewFiles of(FileStoreTable table) {
    NewFiles files = new NewFiles(table.fileIO());
    TaskContext.get()
        .addTaskCompletionListener(
            (TaskCompletionListener)
                task -> {
                  if (task.isFailed() || task.isInterrupted()) {
                    files.deleteAll();
                  }
                });
    return files;
  }
}
