"""The main job: labelled inputs in, a labelled result out."""
