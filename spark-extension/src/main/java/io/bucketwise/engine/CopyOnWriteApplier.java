package io.bucketwise.engine;

import io.bucketwise.commit.Messages;
import io.bucketwise.scan.DataFileReader;
import io.bucketwise.scan.ScanPlan;
import io.bucketwise.scan.StoredFile;
import io.bucketwise.write.Change;
import io.bucketwise.write.EditedFile;
import io.bucketwise.write.FileEditor;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;

/** Replaces each file that has a change. */
final class CopyOnWriteApplier implements ApplyTask.Applier {
  private final ScanPlan plan;
  private final FileEditor editor;
  private final Travellers travellers;
  private final TaskReport report;

  CopyOnWriteApplier(
      ApplyTask task, DataFileReader reader, Travellers travellers, TaskReport report) {
    this.plan = task.plan().get();
    this.editor = new FileEditor(reader, TaskFiles.of(reader.table()), task.threads());
    this.travellers = travellers;
    this.report = report;
  }

  @Override
  public void apply(int number, Iterator<Change> changes) throws IOException {
    StoredFile file = plan.files().get(number);
    EditedFile edited = editor.edit(file, changes, travellers::move);
    report.messages.add(Messages.ofFiles(file.home(), edited.replacements(), List.of(file.meta())));
    report.changedFiles.add(file.meta().fileName());
    if (edited.spliced()) {
      report.counts.add(Counts.Figure.NUM_FILES_SPLICED, edited.replacements().size());
    }
  }

  @Override
  public void close() {
    editor.close();
  }
}
